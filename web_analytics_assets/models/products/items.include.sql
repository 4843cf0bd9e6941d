{# The `items` field as a list of structs with text members. #}
from_json(
    items,
    '[{"item_id": "VARCHAR", "item_name": "VARCHAR", "item_category": "VARCHAR", "item_brand": "VARCHAR", "item_variant": "VARCHAR", "price": "VARCHAR", "quantity": "VARCHAR"}]'
)
