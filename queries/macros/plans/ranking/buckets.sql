{# Buckets stand in for a sort. Rows are counted into narrow value ranges, and only the buckets in which an answer may
   lie are reopened and read value by value. They change the speed of a query, never its result. #}

{# A double rounded to `bits` significant binary digits by Veltkamp's splitting. Rounding never reverses an order, and
   unlike equal widths it is blind to outliers. From 2^960 up the product would overflow. In place of `bits`, text is
   SQL for the factor 2^(53 - bits) + 1. #}
{% macro bucket(value, bits) -%}
    {%- set spread %}{{ value }} * {{ bits if bits is string else 2 ** (53 - bits) + 1 }}{% endset -%}
    {%- set huge %}abs({{ value }}) >= 9.7453140114e288{% endset -%}
    {%- set rounded %}{{ spread }} - ({{ spread }} - {{ value }}){% endset -%}
    {{ sqlmetrics.spell('either', huge, value, rounded) }}
{%- endmacro %}


{# Which of `parts` equal parts of all_n a mass falls in, from 0. The margin absorbs rounding in sums of weights. #}
{% macro part_at(mass, parts, margin='1e-10') -%}
    least(greatest(floor({{ parts }} * ({{ mass }}) / nullif(all_n, 0) + {{ margin }}), 0), {{ parts }} - 1)
{%- endmacro %}


{# The quantile rule: the part of a run of values, from its n and cum_n in ascending order. #}
{% macro quantile_part(parts) -%}
    {{ sqlmetrics.part_at('cum_n - n / 2', parts) }}
{%- endmacro %}


{# Whether a bucket can hold a boundary between quantile bins. With few buckets, each value may need its own bin. #}
{% macro holds_quantile(keys, parts) -%}
    {%- set margin = sqlmetrics.size_margin() -%}
    {%- set minus_margin %}-{{ margin }}{% endset -%}
    ({{ sqlmetrics.part_at('cum_n - n', parts, minus_margin) }}
            <> {{ sqlmetrics.part_at('cum_n', parts, margin) }}
            OR count(CASE WHEN n > 0 THEN 1 END) {{ sqlmetrics.over(keys) }} <= {{ parts }})
{%- endmacro %}
