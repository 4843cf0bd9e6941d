{# Sums each of `columns` over the rows where `is_current`, and as previous_NAME over the others. #}
{% macro sum_by_period(columns) %}
{% for column in columns %}
    sum(if(is_current, {{ column }}, 0)) as {{ column }},
    sum(if(is_current, 0, {{ column }})) as previous_{{ column }}{{ "," if not loop.last }}
{% endfor %}
{% endmacro %}
