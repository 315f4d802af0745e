"""A bundle may pair networks of two sizes."""

from abreast import Translator
from abreast_models import export_model
from tests.support import tiny


def test_a_larger_t5_serves_as_the_partner_through_its_mirror(tiny_t5, tmp_path):
    tiny.save_t5(larger := tmp_path / "larger", num_layers=3, d_model=96)
    bundle = export_model(tiny_t5, tmp_path / "bundle", backward=larger)
    sizes = [each.architecture for each in bundle.manifest.networks.values()]
    assert sizes[0].width < sizes[1].width
    with Translator(bundle.folder) as paired, Translator(larger) as alone:
        text = "the house is small"
        led, followed = (paired.translate(text, "de", backward_weight=weight) for weight in (0, 1000))
        assert led != followed == alone.translate(text, "de")
