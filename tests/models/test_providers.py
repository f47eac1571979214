from pathlib import Path

import genai_prices
import pytest

from vrl_core.runtime.study.loading import load

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "providers").glob("*.toml"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_a_provider_example_is_priced_and_capped_exactly_if_it_needs_a_key(path):
    study = load(path)
    (config,) = study.models.values()
    model = config.model.make()
    needs_a_key = model.address.variable is not None
    assert (study.keys.limits.cost_usd is not None) == (model.priced_as is not None) == needs_a_key
    if needs_a_key:
        provider, name = model.priced_as
        usage = genai_prices.Usage(input_tokens=1000, output_tokens=1000)
        assert genai_prices.calc_price(usage, name, provider_id=provider).total_price > 0
