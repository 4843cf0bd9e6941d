"""The demo shop's products, and the lines of each basket.

A basket is `line_count` products with consecutive indexes from `item`. It has `quantity` units of
the first, and one of each other.
"""

import numpy as np

from web_analytics_assets.demo.population import Column

PRODUCT_COUNT = 400
MAX_LINE_COUNT = 3
# Whole dollars or euros, so that each line's share of a discount or a refund is whole cents.
PRICE_CENTS = 1000 + 100 * (np.arange(PRODUCT_COUNT) * 37 % 70)


def sample_baskets(rng: np.random.Generator, item: Column) -> dict[str, Column]:
    """Return a basket for each `item`. `cents` and `unit_cents` are net of any discount."""
    line_count = rng.choice([1, 2, MAX_LINE_COUNT], len(item), p=[0.55, 0.3, 0.15])
    quantity = rng.choice([1, 2], len(item), p=[0.8, 0.2])
    paid_percent = rng.choice([100, 90], len(item), p=[0.75, 0.25])
    subtotal = PRICE_CENTS[item] * quantity
    for line in range(1, MAX_LINE_COUNT):
        subtotal += (line < line_count) * PRICE_CENTS[(item + line) % PRODUCT_COUNT]
    return {
        "line_count": line_count,
        "quantity": quantity,
        "cents": subtotal * paid_percent // 100,
        "unit_cents": PRICE_CENTS[item] * paid_percent // 100,
    }
