"""The two papers' claims, beside what the shipped runs show."""

import streamlit as st

from stereoviz.present.wording import literal
from stereoviz.reproduction import claims

_COLOURS = {"holds": "green", "holds in part": "blue", "does not hold": "orange"}


def reproduction() -> None:
    st.subheader("Do the papers' claims hold here?", anchor=False)
    papers = claims.stored()
    detailed = st.toggle("Show the papers' figures beside ours")
    for column, (paper, listed) in zip(st.columns(2, gap="large"), papers.items(), strict=True):
        counts = " · ".join(f"{name}: {count}" for name, count in claims.tally(listed).items())
        with column.container(gap="xsmall"):
            st.markdown(f"**{paper}**  \n:gray[{counts}]")
            for claim in listed:
                badge = f":{_COLOURS.get(claim.verdict, 'gray')}-badge[{claim.label}]"
                st.markdown(f"{badge} {literal(claim.text)}")
                if detailed:
                    st.caption(f"**The paper.** {claim.theirs}. **Ours.** {claim.ours}")
    st.caption(
        "Verdicts go by 95% intervals, and in “1 of 5” the other tests may only be inconclusive. "
        "Our runs use capped samples, frozen probes, the uncurated ImplicitStereo, and "
        "multilingual BERT in BETO's place, any of which can explain a difference. "
        "`stereoviz reproduction` prints every figure and departure."
    )
