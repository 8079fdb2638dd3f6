import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture(scope="module")
def validator(fovea):
    schema = json.loads(fovea("schema").stdout)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def test_every_spec_of_the_project_is_valid(validator):
    specs = [*ROOT.glob("configs/*.yaml"), *ROOT.glob("tests/compatibility/*/*.yaml")]
    assert len(specs) > 10
    for path in specs:
        validator.validate(yaml.load(path.read_text(), Yaml12))


class Yaml12(yaml.SafeLoader):
    """As in editors, 1e-08 is a number."""


Yaml12.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^\d+e-\d+$"), "0123456789")


@pytest.mark.parametrize(
    ("rest", "is_valid"),
    [
        ("}, x-size: 3, train: {epochs: '${x-size}'}", True),
        ("}, dataset: {format: voc, train: [a, {images: b}], workers: auto}", True),
        (", backbone: resnet19}", False),
        (", rpn: {}}", False),
        (", input_size: [1, 2, 3]}", False),
        ("}, train: {epoch: 3}", False),
        ("}, train: {batch_size: 0}", False),
        ("}, train: fast", False),
        ("}, dataset: {format: masks}", False),
        ("}, dataset: {train: {image: a}}", False),
    ],
)
def test_it_agrees_with_the_parser(validator, fovea, tmp_path, rest, is_valid):
    text = f"{{model: {{type: ssd{rest}}}"
    assert validator.is_valid(yaml.safe_load(text)) == is_valid
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(AssertionError) as failure:
        fovea("export", "-e", tmp_path / "spec.yaml")
    assert ("there is no checkpoint yet" in str(failure.value)) == is_valid
