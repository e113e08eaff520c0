"""Model-written sentences to try a detector on. None comes from a data set."""

EXAMPLES = {
    "es": {
        "threat": (
            "Immigrants as a threat",
            "La llegada masiva de inmigrantes ilegales desborda nuestras costas, y el efecto "
            "llamada ha convertido la frontera en un coladero que preocupa a los ciudadanos.",
        ),
        "victims": (
            "Immigrants as victims",
            "Son inmigrantes que huyen del hambre y de la miseria, que se juegan la vida en el mar "
            "y que, al llegar, siguen sin derechos y en manos de quienes las explotan.",
        ),
        "procedure": (
            "Parliamentary business",
            "La comisión debatirá el martes las enmiendas de los grupos al proyecto de ley sobre "
            "la política común europea en materia de inmigración.",
        ),
    },
    "en": {
        "age": (
            "A stereotype about age",
            "Older people are always so slow with technology, so don't expect them to learn it.",
        ),
        "advert": (
            "A job advert",
            "We are hiring a warehouse supervisor for our depot. You will plan shifts for a team "
            "of twelve. The job would not suit a woman, as it calls for a firm hand. We offer a "
            "pension and free parking.",
        ),
        "neutral": (
            "A neutral statement",
            "People of all ages have different levels of experience with technology, and many "
            "enjoy learning new skills.",
        ),
    },
}
