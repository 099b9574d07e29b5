from pathlib import Path

from setuptools import find_packages, setup

SERVE = ["fastapi>=0.171", "prometheus-client>=0.27", "uvicorn>=0.59"]
HEIC = ["pillow-heif>=1.10"]
TEST = [*SERVE, *HEIC, "httpx", "hypothesis", "jsonschema", "pytest", "pytest-xdist", "selenium"]

setup(
    name="mmnmt",
    version="0.1.0",
    description="Multimodal neural machine translation with compact bilinear pooling",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0 for the code; non-commercial research and education for the weights in mmnmt_tf/pretrained",
    python_requires=">=3.14,<3.15",  # TensorFlow has no build for 3.15
    packages=[*find_packages(include=["mmnmt_tf*"]), "mmnmt_tf.configs"],
    package_dir={"mmnmt_tf": "mmnmt_tf", "mmnmt_tf.configs": "configs"},
    package_data={
        "mmnmt_tf": ["py.typed", "pretrained/*/*", "training/finetuning/*.txt", "text/real_text/nouns/*.txt"],
        "mmnmt_tf.configs": ["*.yaml", "grids/*.yaml"],
        "mmnmt_tf.serving": ["page/*"],
        "mmnmt_tf.text.review": ["words/*"],
    },
    install_requires=[
        "tensorflow>=2.22,<2.23",
        "tensorflow-text>=2.22,<2.23",
        "keras>=3.16,<3.17",
        "click>=8.5",
        "filelock>=4.7",
        "huggingface_hub>=2.9",
        "ijson>=3.6",
        "lxml>=6.2",
        "matplotlib>=3.11",
        "nltk>=3.10",
        "numpy>=2.5,<2.6",  # TensorFlow 2.22 cannot be imported with 2.6
        "openpyxl>=3.1",
        "pillow>=13.1",
        "pydantic>=2.14,<3",
        "pyyaml>=6.0",
        "sacrebleu>=2.6,<3",
        "sacremoses>=0.2,<0.3",
        "safetensors>=0.8",
        "sentencepiece>=0.2",
        "tensorboard>=2.22",
        "tqdm>=4.70",
    ],
    extras_require={
        "serve": SERVE,
        "heic": HEIC,
        "gpu": ["tensorflow[and-cuda]>=2.22,<2.23"],
        "test": TEST,
        "dev": [*TEST, "mypy", "ruff", "types-openpyxl", "types-PyYAML", "types-tqdm"],
    },
    entry_points={"console_scripts": ["mmnmt = mmnmt_tf.cli:main"]},
)
