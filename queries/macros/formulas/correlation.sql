{# The sum of squares about the mean, from sums about a rough centre. #}
{% macro centred_squares(x) -%}
    ({{ x }}{{ x }} - {{ x }} * {{ x }} / nullif(n, 0))
{%- endmacro %}


{# Pearson's r from the columns n, x, y, xx, yy and xy: sums about a rough centre. A constant gives NULL, and so does
   an infinite value. #}
{% macro pearson() -%}
    {%- set x_squares, y_squares = sqlmetrics.centred_squares('x'), sqlmetrics.centred_squares('y') -%}
    CASE WHEN {{ x_squares }} > xx * {{ sqlmetrics.size_margin() }}
            AND {{ y_squares }} > yy * {{ sqlmetrics.size_margin() }}
            THEN (xy - x * y / n) / sqrt{{ x_squares }} / sqrt{{ y_squares }} END
{%- endmacro %}


{# A coefficient as a result shows it. #}
{% macro shown_correlation(r) -%}
    CASE WHEN abs({{ r }}) <= 1 THEN {{ r }} WHEN abs({{ r }}) < 2 THEN sign({{ r }}) END
{%- endmacro %}


{# The step `name`: `columns` of `table`, which must tell its rows apart, and for each of the `coefficients` the
   <r>_p_value of its two-sided t test on `size` rows.

   By Craig's form of the t distribution, that is 2/pi times the integral over u > 0 of
   (1 + odds (1 + u²))^-a / (1 + u²), where odds = r² / (1 - r²) and a = (size - 2) / 2. It needs no constant of
   scale, so it takes far less work than beta_tails(), and a table of many groups and pairs stays quick. #}
{% macro correlation_tests(name, table, columns, coefficients) %}
{% set carried = columns | join(', ') %}
{% set engine = sqlmetrics.engine() %}
-- The 96 nodes of an integral over sinh(x), by the midpoint rule, in steps that lengthen as they matter less
{{ name }}_nodes AS {{ engine.fenced }}(
    SELECT (exp(x) - exp(-x)) / 2 AS node,
        (exp(x) + exp(-x)) * dx / 3.141592653589793e0 AS step
    FROM (
        SELECT m * (0.15 + m * m / 55000) AS x,
            0.15 + 3 * m * m / 55000 AS dx
        FROM (
            SELECT {{ sqlmetrics.double('i') }} - 0.5 AS m FROM {{ sqlmetrics.spell('series', 96) }} AS nodes
        ) AS midpoints
    ) AS stretched
),
-- Each coefficient's odds, and the scale on which its integrand falls
{{ name }}_shapes AS {{ engine.fenced }}(
    SELECT {{ carried }},
        {% for r in coefficients %}
        CASE WHEN {{ r }} * {{ r }} >= 1 THEN 1e100 ELSE {{ r }} * {{ r }} / (1 - {{ r }} * {{ r }}) END
            AS {{ r }}_odds,
        CASE WHEN size > 2 + {{ sqlmetrics.size_margin() }} THEN 1 / sqrt(1 + (size - 2) / 2 * {{ r }} * {{ r }}) END
            AS {{ r }}_scale,
        {% endfor %}
        (size - 2) / 2 AS tail_a
    FROM {{ table }}
),
-- Each of them at each node
{{ name }}_points AS (
    SELECT {{ carried }},
        {% for r in coefficients %}
        {% set square %}(1 + {{ r }}_scale * node * {{ r }}_scale * node){% endset %}
        {{ r }}_odds * {{ square }} AS {{ r }}_y,
        {{ r }}_scale * step / {{ square }} AS {{ r }}_step,
        {% endfor %}
        tail_a
    FROM {{ name }}_shapes
    CROSS JOIN {{ name }}_nodes{{ engine.barrier }}
),
-- The power of e at each node
{{ name }}_powers AS (
    SELECT {{ carried }},
        {% for r in coefficients %}
        {{ r }}_step,
        tail_a * {{ sqlmetrics.log1p(r ~ '_y') }} AS {{ r }}_power{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_points{{ engine.barrier }}
),
-- The p-values. What is within rounding of 1 is 1
{{ name }} AS (
    SELECT {{ carried }},
        {% for r in coefficients %}
        {% set area %}sum({{ r }}_step * CASE WHEN {{ r }}_power > 600 THEN 0 ELSE exp(-{{ r }}_power) END){% endset %}
        CASE WHEN {{ area }} > 1 - {{ sqlmetrics.tie_margin() }} THEN 1
            ELSE {{ area }}
        END AS {{ r }}_p_value{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_powers
    GROUP BY {{ carried }}
),
{% endmacro %}


{# Spearman's correlation from the sums of products of centred ranks. Their squares sum to at most n³, and below a tiny
   share of that they are the rounding of a constant's. #}
{% macro spearman(n='n', uu='uu', vv='vv', uv='uv') -%}
    CASE WHEN least({{ uu }}, {{ vv }}) > {{ n }} * {{ n }} * {{ n }} * 1e-20
            THEN {{ uv }} / {{ uu }} * sqrt({{ uu }} / {{ vv }}) END
{%- endmacro %}
