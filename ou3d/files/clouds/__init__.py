"""Point clouds in and out. Each format's library is imported only when that format is used."""

from ou3d.files.clouds.metres import metre_converter, to_metres
from ou3d.files.clouds.model import Cloud, Labels, Reading
from ou3d.files.clouds.reading import describe, read_chunks, read_classification, read_cloud, read_labels, read_recipe
from ou3d.files.clouds.sources import CLOUD_SUFFIXES
from ou3d.files.clouds.writing import OUTPUT_SUFFIXES, check_writable, labelled_suffix, write_cloud, write_labelled
