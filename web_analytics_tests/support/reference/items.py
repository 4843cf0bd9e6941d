"""The items that an event names."""

from dataclasses import dataclass


@dataclass
class Item:
    fields: dict
    quantity: int = 0
    amount: int | None = None
    """Price times quantity, in the event's currency."""


def parse_items(event):
    """Return the items of `event` by (id or name, variant). Those with the same key are summed."""
    items = {}
    for fields in event.fields.get("items") or []:
        key = fields.get("item_id") or fields["item_name"], fields.get("item_variant")
        item, quantity = items.setdefault(key, Item(fields)), fields.get("quantity", 1)
        item.quantity += quantity
        if "price" in fields:
            item.amount = (item.amount or 0) + fields["price"] * quantity
    return items


def allocate_amount(amount, weights):
    """Divide the fraction `amount` by key in proportion to `weights`, or equally if all are 0."""
    total = sum(filter(None, weights.values()))
    return {
        key: amount * (weight or 0) / total if total else amount / len(weights)
        for key, weight in weights.items()
    }
