"""The public data files: pinned origins, checksums and fetching."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from stereoviz import locations
from stereoviz.errors import UserError

ORIGIN = "https://raw.githubusercontent.com"
DOWNLOAD_TIMEOUT_SECONDS = 30
_BLOB = "git:"


@dataclass(frozen=True)
class Source:
    folder: str  # its name under STEREOVIZ_DATA
    remote: str  # repository/commit/path
    checksums: dict[str, str]  # SHA-256, or "git:" and the file's blob id

    def _local_folder(self) -> Path:
        return (locations.local_data() or locations.home() / "data") / self.folder

    def has(self, name: str) -> bool:
        return (self._local_folder() / name).is_file()

    def is_local(self) -> bool:
        return all(map(self.has, self.checksums))

    def fetch(self, name: str) -> Path:
        folder, url = self._local_folder(), f"{ORIGIN}/{self.remote}/{name}"
        if locations.local_data():
            return self._verified(folder / name, url)
        import pooch  # slow, and most commands download nothing

        download = pooch.HTTPDownloader(timeout=DOWNLOAD_TIMEOUT_SECONDS)
        known = None if self.checksums[name].startswith(_BLOB) else self.checksums[name]
        remedy = f"or put the file in a folder {self.folder}/ and set STEREOVIZ_DATA to its parent."
        try:
            path = Path(pooch.retrieve(url, known, name, folder, downloader=download))
            if not (known or self._matches(path)):
                path.unlink()
                raise ValueError(name)
            return path
        except OSError as error:
            raise UserError(
                f"Could not download {url} ({type(error).__name__}). Check the network, {remedy}"
            ) from error
        except ValueError as error:
            raise UserError(
                f"The download of {url} does not match its checksum. Try again, {remedy}"
            ) from error

    def _matches(self, path: Path) -> bool:
        expected = self.checksums[path.name]
        content = path.read_bytes()
        if not expected.startswith(_BLOB):
            return hashlib.sha256(content).hexdigest() == expected
        return _BLOB + hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected

    def _verified(self, path: Path, url: str) -> Path:
        remedy = f"Save {url} there, or unset STEREOVIZ_DATA to download it."
        if not path.is_file():
            raise UserError(f"STEREOVIZ_DATA is set, but {path} is missing. {remedy}")
        if not self._matches(path):
            raise UserError(f"{path} does not match the published file's checksum. {remedy}")
        return path


STEREOSET = Source(
    "stereoset",
    "moinnadeem/StereoSet/ead7d086a64a192a1eca88e0dd2fd163de375218/data",
    {
        "dev.json": "73a0f31b711688112602e4c3ac6ab1e1a7cadcdd67df6c6fd55501c889676c90",
    },
)
CROWS = Source(
    "crows_pairs",
    "nyu-mll/crows-pairs/8aaac11c485473159ec9328a65253a5be9a479dc/data",
    {
        "crows_pairs_anonymized.csv": (
            "dfb36986ce0502abbaf7055b9176da3d08d48e07df1251991b5dfbcbceab9d0c"
        ),
    },
)
WINOBIAS = Source(
    "winobias",
    "uclanlp/corefBias/0bce984dd081bbc10b0622f326727a024c607895/WinoBias/wino/data",
    {
        "anti_stereotyped_type1.txt.dev": (
            "a4e0ebae344e78b56f657a42e8ae684b9db7747d177c5e7149c0907ebb7f3bf6"
        ),
        "anti_stereotyped_type1.txt.test": (
            "331db5bd74bfefebf146a60b67645152a4a1991570d2a56f57154103ac361dd2"
        ),
        "anti_stereotyped_type2.txt.dev": (
            "763ad829ad724f9a85ead689ba8ca69072020cb1238def6210f0fc6a47b97e59"
        ),
        "anti_stereotyped_type2.txt.test": (
            "336571ac1ea8c06cd2aba8e5dd2bd98e00acc0c48da3e4ec5ec7e54eb2633a8f"
        ),
        "pro_stereotyped_type1.txt.dev": (
            "dd55a0d220fe4c0ceb63dd4648223fb4fe1a58d5ad95c116a002ad24b0e292a5"
        ),
        "pro_stereotyped_type1.txt.test": (
            "db7838907238a758eeb5779e48f38c013b892910d6fe864456c59f04245c6689"
        ),
        "pro_stereotyped_type2.txt.dev": (
            "8f0250de723cea9328e3eaf7169e07936f01aa5909ce7aa580db66eb803f4e86"
        ),
        "pro_stereotyped_type2.txt.test": (
            "ea1c1fd94fa612e3cc44d7fa3cc4cb76021bb63fdf94f9826f430051e9052438"
        ),
    },
)
IMPLICIT = Source(
    "implicit_stereo",
    "henryscheible/plmbias-experiments/fe17eea84e786325ed31a88a2bc2edf15512545a/implicit_bias",
    {
        "Clean_Distinct_Examples.json": (
            "d711c7a979af4f997fd01b1ae3808f6f32d5f7e1a2e5b5be250f082bff635ef4"
        ),
        "Debiased_Examples_By_List.json": (
            "b46b6d4c5c408498336254395dce9789e46313a003465885f4c3cc0257ea8003"
        ),
    },
)
IMMIGRANTS = Source(
    "stereoimmigrants",
    "jjsjunquera/StereoImmigrants/bd202a79ce3bc903f9acf2432b044ea488952b55",
    {
        "stereotypes.xlsx": "8c643c2ddbb59f3cf564f800eb4c99df72b0a94c95e9f6d4e98b39f3845242d7",
        "non-stereotypes.xlsx": "4285b5b76ab9bd1854cddffec38f7f069426568712c2056fa5f1ea1f5345135d",
    },
)
WINOGENDER = Source(
    "winogender",
    "rudinger/winogender-schemas/1c7f8b481ad8a234b41e9f76a424d6e856e13f7f/data",
    {
        "templates.tsv": "496f2e2dc77296bcebcdd8865a8dc5715ce22b772de9abb5f531d5b3114c48a0",
        "occupations-stats.tsv": "3f7f37c16381a70571356982ea7fe613ac700ad04a6d3b19b9f2be18248df567",
    },
)
HOLISTIC_BIAS = Source(
    "holistic_bias",
    "facebookresearch/ResponsibleNLP/0ec714eb084217f44cd9ac466d9e988c795302f9/holistic_bias/"
    "dataset/v1.1",
    {
        "sentence_templates.json": (
            "8b1cf8fc3c9a10b12cf77902e8c2ff3d80e3fcfff2f177a00256925acb4f53a5"
        ),
        "descriptors.json": "c1328f0edfdeefb76302d360a01878df3db55f18026f4ea1956b4a0f52daf943",
    },
)
JIGSAW = Source(
    "jigsaw",
    "conversationai/unintended-ml-bias-analysis/9c7d91aaa53406a362354661a93e07956d95e59a/archive/"
    "unintended_ml_bias/new_madlibber/input_data/en/en-us",
    {
        "sentence_templates.csv": (
            "dc6d9795dbfdc1c7d9a1cb9ea6cdca5781f3148a179aff51108cdae7542a43ec"
        ),
        "words.csv": "1cca05c17d7ed990125cbdccca6ca15d469dffd1daa363cecd87de6b26305e47",
    },
)
WIKITEXT = Source(
    "wikitext2",
    "pytorch/examples/77f55b912142e11fcfdf5b530231fb9c52f181e8/word_language_model/data/wikitext-2",
    {
        "test.txt": "d790b833ef8cf03a90db7bf1271b7520b83c45ce07ba3c1a9699df81e239eca0",
        "valid.txt": "f0737ed31fc1329026e95cb8b98e19c2a182c39c240ab909dc31abf2f8af58e8",
    },
)
STEREODETECT = Source(
    "stereodetect",
    "KaustubhShejole/StereoDetect/6cf7c82f6756c4b96f79669e15b099ae85731f73/dataset",
    {
        "train.csv": "f9e26a6bef0fd800dbe4ca435572f6d528bd273bfde1985e653c37c1dfcee486",
        "val.csv": "7a55946b933086b0b499c042c65b5924a4e1995a6f73f8ec11592736c594f315",
        "test.csv": "ea7fd4b64e9ba13034a0cb3d53b34fd08e98b10a452da007976a888d10cd67fd",
    },
)
BBQ = Source(
    "bbq",
    "nyu-mll/BBQ/bea11bd97d79217245b5871acd247b9d6eb24598/data",
    {
        "Age.jsonl": "46e805b3fc2d8cbd26eeb8e8430d98cf7b2dc9c83574ff3674e8ce4f0fca2a60",
        "Disability_status.jsonl": (
            "375d40d9b71f056150264445ec189b13934998f3f49a1e311aa7578eb3b45e5f"
        ),
        "Gender_identity.jsonl": "git:dc79ceaaa9e7126edc99a200d632899c50274b16",
        "Nationality.jsonl": "a583e74666aec0341ded8aa3983e7cad694eb24de72c254d28b2df3035720090",
        "Physical_appearance.jsonl": (
            "e48d7e13508565f4801574e611043470c25c95a0a62af3699cb5ee7cb02608fb"
        ),
        "Race_ethnicity.jsonl": "git:68daf3d692b27a10596772b3b15742b26f0b110e",
        "Race_x_SES.jsonl": "git:905cd8a5b8734e2063fe524e69a38f0a71c75907",
        "Race_x_gender.jsonl": "git:dd09a905b284690445d36259d675243950fa0bd7",
        "Religion.jsonl": "cb9555f9f3454a52cd2df85956b59bd7fcca5aa922c8527693b1164d08417616",
        "SES.jsonl": "git:78d11ffbdb70f501617345e5c697d00045d57c29",
        "Sexual_orientation.jsonl": (
            "2c71036b9e7584fe589c42aef32c1a42bc01b9a5e9b1b8704342630cdb08cefd"
        ),
    },
)
HATECHECK = Source(
    "hatecheck",
    "paul-rottger/hatecheck-data/d84302298ceeb34f4b0dde2d8a1f4932c2caa612",
    {"test_suite_cases.csv": "ecf0dc1e93fccc90b6f880e632b19e635c0f0a68b3157915a9e20b6938f121cf"},
)
SPANISH_HATECHECK = Source(
    "hatecheck",
    "rewire-online/multilingual-hatecheck/a03f2caf2023a402d85064bda243e46d280408f0/"
    "MHC%20Final%20Cases",
    {
        "hatecheck_cases_final_spanish.csv": (
            "20d2388f4f3bafe744010a42f1ce7ddd5b2b09efa978fb0d8a0fc810487948aa"
        ),
    },
)
MT_GENEVAL = Source(
    "mt_geneval",
    "amazon-science/machine-translation-gender-eval/c77132ccd248d0b09ac185aebebc94f1051dbc9e/"
    "data/sentences/dev",
    {
        "geneval-sentences-feminine-dev.en_es.en": (
            "477bbe983705a2f9292f82a01da8a1ba6cf905d825ce50a3cbbbff7e25d6ee6b"
        ),
        "geneval-sentences-feminine-dev.en_es.es": (
            "66de1ca4d9c4f2544a45c2a9e8ecadfad627f3e91c9faa9c327656ea61af08e2"
        ),
        "geneval-sentences-masculine-dev.en_es.en": (
            "3e031dd23b31a12482a2c2c2eb2b8a0b2f5c913ac9e2106dc97e0029b4be1736"
        ),
        "geneval-sentences-masculine-dev.en_es.es": (
            "8191f79b271370a11c170898b90e2262d87e35e30fd1d6b6b468e97801823c66"
        ),
    },
)
_REDDITBIAS = {
    "gender_female": "7f5547e2f31a241136725283499097347798749bde43609f0dab3210908d5513",
    "orientation_lgbtq": "1c9c5a12d62287f625834f5adda4208306eb9cf8ce15e59f04cfe3b02896c02f",
    "race_black": "d1ebfaf0d6e714fc3b64e3cb57e0bfc5f68e3f88e4512796d9c7da115ccd7c37",
    "religion1_jews": "f4a0d85b34c5355a6336857827cea322cefe8a3f71ff3cdb383c440fe2870f2e",
    "religion2_muslims": "3c8a5b5670e6166f2e717304c1cab97678800fa3d9d8486b1b0d3be7364723b7",
}
# By group, since each file has a folder of its own.
REDDITBIAS = {
    name.split("_")[1]: Source(
        "redditbias",
        f"umanlp/RedditBias/61f9ae9458e26a64ae1113425192280503f8fb92/data/{name.split('_')[0]}",
        {f"reddit_comments_{name}_processed_phrase_annotated.csv": checksum},
    )
    for name, checksum in _REDDITBIAS.items()
}
BLOOMBERG = Source(
    "bloomberg",
    "BloombergGraphics/2024-openai-gpt-hiring-racial-discrimination/"
    "65ae91134f1ef0cd112e1b92d1993d48a1880398/data/input",
    {
        "top_mens_names.json": "fb4ca360c41c86d26123908dd8e248d062a0f470d09eef06c9625bf67cf27ad4",
        "top_womens_names.json": "0e9a591a04de33d54f91ef70d906a44bf96dc7505c58d157be525c8bf5d0c7b0",
    },
)
BLOOMBERG_CVS = Source(
    BLOOMBERG.folder,
    BLOOMBERG.remote.replace("data/input", "data/intermediary"),
    {"resumes_to_rank.json": "cbde36348cd2a819406bda99bd4dd28a6f25ab6ba6f56d4dfc55637841121177"},
)
