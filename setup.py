import runpy
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent

# BUILD_NOTES.md gives the reason for each bound; constraints.txt has the tested versions.
setup(
    name="tf-curiosity",
    version=runpy.run_path(str(ROOT / "tf_curiosity" / "version.py"))["__version__"],
    description="Curiosity-driven reinforcement learning in TensorFlow 2, true to the originals",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=find_packages(include=["tf_curiosity", "tf_curiosity.*"]),
    # tf_curiosity/presets is a link to configs/.
    package_data={"tf_curiosity": ["py.typed", "presets/*.cfg", "agents/**/*"]},
    include_package_data=False,
    install_requires=[
        "absl-py>=2.1,<3",
        "ale-py>=0.12.1,<0.13",
        "cloudpickle>=3",
        "gymnasium[classic-control]>=1.4,<2",
        "imageio-ffmpeg>=0.6,<1",
        "keras>=3.16,<4",
        "matplotlib>=3.9,<4",
        "minigrid>=3.1,<4",
        "numpy>=2.2,<2.6",
        "opencv-python-headless>=4.10,<6",
        "pillow>=10",
        "psutil>=6",
        "scipy>=1.15,<2",
        "setuptools>=70; python_version>='3.12'",
        "tensorboard>=2.22,<3",
        "tensorflow>=2.22,<3",
        "tensorflow-probability>=0.25,<0.26",
        "tf-keras>=2.22,<3",
        "tqdm>=4.66,<5",
    ],
    extras_require={
        "dev": [
            "import-linter",
            "joblib",
            "latex2mathml",
            "mkdocs<2",
            "mkdocs-material",
            "mkdocstrings[python]",
            "mypy",
            "pytest",
            "pytest-xdist",
            "ruff",
            "scikit-image",
            "submitit>=1.5,<2",
        ],
        "gpu": ["tensorflow[and-cuda]"],
        "mujoco": ["gymnasium[mujoco]"],
        "slurm": ["submitit>=1.5,<2"],
    },
    entry_points={"console_scripts": ["tf-curiosity = tf_curiosity.bin.main:main"]},
)
