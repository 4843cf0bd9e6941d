{# Exact arithmetic on amounts. Each result has the same digits on both engines. #}

{# The double `value`, rounded to a decimal with `places` decimal places. #}
{% macro round_to_decimal(value, places=6) -%}
cast(cast(round(({{ value }}) * 1e{{ places }}) as decimal({{ 36 - places }}, 0)) * 0.{{ '0' * (places - 1) }}1 as decimal(38, {{ places }}))
{%- endmacro %}

{# The columns that `allocate` reads: the running and the whole sum of `weight`, which is exact. #}
{% macro sum_weights(weight, partition, order) -%}
{{ weight }} as own_weight,
sum({{ weight }}) over (partition by {{ partition }} order by {{ order }} rows unbounded preceding) as running_weight,
sum({{ weight }}) over (partition by {{ partition }}) as total_weight
{%- endmacro %}

{# The row's share of `total`. Running totals are rounded, and not shares, so that these add up exactly. #}
{% macro allocate(total, places=6) -%}
cast(
    case
        when running_weight = total_weight then {{ total }}
        else {{ round_to_decimal('running_weight / total_weight * ' ~ total, places) }}
    end - case
        when running_weight - own_weight = total_weight then {{ total }}
        else {{ round_to_decimal('(running_weight - own_weight) / total_weight * ' ~ total, places) }}
    end as decimal(38, {{ places }})
)
{%- endmacro %}
