"""List prices, for the calls whose harness does not say what they cost."""

from host_agent.api.values import Usage
from host_agent.harnesses.protocol import Spent


def priced(spent: Spent) -> Usage:
    """The usage with a cost, if the model is a known one."""
    import genai_prices  # loading its prices would slow every start

    tokens = genai_prices.Usage(
        input_tokens=spent.usage.input_tokens,
        cache_read_tokens=spent.cache_read_tokens,
        cache_write_tokens=spent.cache_write_tokens,
        output_tokens=spent.usage.output_tokens,
    )
    try:
        cost = genai_prices.calc_price(tokens, spent.model).total_price
    except (LookupError, ValueError):  # an unknown model, or counts that do not add up
        return spent.usage
    return spent.usage.model_copy(update={"cost_usd": float(cost)})
