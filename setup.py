import re
from pathlib import Path

from setuptools import find_packages, setup

PACKAGES = ["engines", "calibration", "edge", "railedge", "training", "export"]
VERSION = re.findall(r'__version__ = "(.*)"', (Path(__file__).parent / "edge/__init__.py").read_text("utf-8"))[0]
# The last CUDA that compiles for the Nano's GPU.
NVRTC = 'nvidia-cuda-nvrtc-cu11; sys_platform == "linux" and platform_machine == "x86_64"'
DASK = "distributed>=2027.1"
# The floors are those of the oldest Jetson.
ON_ANY_PYTHON = [
    "numpy>=1.19.4",
    "opencv-python-headless>=4.1.1",
    "onnxruntime>=1.10",
    # Its major versions change its calls. A Jetson has its hardware decoder, and then OpenCV.
    'av>=17.1,<20; python_version >= "3.10"',
    "pillow>=8.4",
    "platformdirs>=2.4",
    "psutil>=5.9",
    "simplejpeg>=1.6.5",
    'pillow-heif>=0.18; python_version >= "3.10"',
    'pyproj>=3.6; python_version >= "3.10"',
    "pyshp>=2.3.1",
    "pyulog>=1.0.2",
    "gpxpy>=1.6",
    "pymavlink>=2.4.43",
    "pynmea2>=1.19",
    "pyserial>=3.5",
    "python-dateutil>=2.8",
    "pyyaml>=6.0",
    "flask>=2.0.3",
    "jinja2>=3.0",
    "markupsafe>=2.0",
    "werkzeug>=2.0",
    "plotly>=5.18",  # only its JavaScript is used
    "paho-mqtt>=1.6.1",
    "prometheus-client>=0.17",
    # No aarch64 wheel exists for Python 3.6; a Nano takes Ubuntu's package.
    'matplotlib>=3.3; python_version >= "3.7"',
]
LATEST = [
    "numpy>=2.6",
    "opencv-python-headless>=5.1",
    "onnxruntime>=1.32",
    "av>=19.2",
    "pillow>=13.1",
    "platformdirs>=4.16",
    "psutil>=7.2",
    "simplejpeg>=1.9",
    "pillow-heif>=1.10",
    "pyproj>=3.8",
    "pyshp>=3.2",
    "pyulog>=1.3",
    "pymavlink>=2.4.50",
    "python-dateutil>=4.0",
    "flask>=3.1",
    "jinja2>=3.1",
    "markupsafe>=3.0",
    "werkzeug>=3.1",
    "plotly>=7.3",
    "paho-mqtt>=2.2",
    "prometheus-client>=0.27",
    "matplotlib>=3.11",
]


def on_a_workstation(*requirements):
    """Limit the requirements to the Python that .python-version names, and later ones."""
    return [each + '; python_version >= "3.14"' for each in requirements]


setup(
    name="railedge",
    version=VERSION,
    description="Railway-track defect inspection on a Jetson or a laptop",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.6.1",
    packages=find_packages(include=PACKAGES + [name + ".*" for name in PACKAGES]),
    package_data={
        "engines": ["py.typed"],
        "railedge": ["py.typed"],
        "edge": [
            "py.typed",
            "starter/*",
            "vision/networks/*",
            "survey/*.csv",
            "output/web/templates/*",
            "output/web/static/*",
        ],
        "engines.cuda": ["*.cu"],
        "training.starter": ["*.csv"],
    },
    install_requires=[*ON_ANY_PYTHON, *on_a_workstation(*LATEST)],
    extras_require={
        "train": on_a_workstation(
            "torch>=2.16",
            "timm>=1.1",
            "torchvision>=0.29",
            "scikit-learn>=1.10",
            "scipy>=1.18",
            "onnx>=1.24",
            "treelite>=4.8",
            "safetensors>=0.8",
            "joblib>=1.6",
            "tqdm>=4.70",
        ),
        "archive": on_a_workstation(DASK),
        "dev": [
            DASK,
            "pytest>=9.2",
            "pytest-xdist>=3.9",
            "ruff>=0.17",
            "mypy>=2.5",
            "import-linter>=2.18",
            "build>=1.6",
            "playwright>=1.66",
            "websockets>=17",
            "pandas>=3.1",
            "types-PyYAML",
            "types-psutil",
            "types-pyserial",
            "types-python-dateutil",
            "types-tqdm",
            NVRTC,
        ],
    },
    entry_points={
        "console_scripts": [
            "edge-infer = edge.commands.infer:main",
            "edge-bench = edge.commands.bench:main",
            "edge-eval = edge.commands.evaluate:main",
            "edge-doctor = edge.commands.doctor:main",
            "edge-report = edge.commands.report:main",
            "edge-archive = edge.commands.archive:main",
            "edge-train = training.command:main",
            "edge-compare = export.compare:main",
            "edge-export = export.command:main",
        ]
    },
)
