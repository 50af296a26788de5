{# The step `name`: the rows of `table`, which `keys` tell apart, with `rate` in `size` observations set against
   `control_rate` in `control_size`. It adds ratio and, unless is_control is 1, its 95% interval (ratio_low, ratio_high)
   and a two-sided p_value. Read it WHERE i = 0: the other rows are terms of a sum.

   The interval is Donner and Zou's, from Wilson's for each rate, and so holds at a rate of 0 or 1 too. The test is the
   pooled z-test or, where a cell of the two-by-two table expects fewer than 5, Fisher's exact test on whole counts.
   That cell's count is hypergeometric with a mean below 5, so nothing of its chance lies beyond 200. #}
{% macro rates_compared(name, table, keys) %}
{% set z, margin = sqlmetrics.margin_95('1'), sqlmetrics.size_margin() %}
{% set fenced, in_test = sqlmetrics.engine().fenced, sqlmetrics.over(keys) %}
{% set last_term = 'CAST(CASE WHEN is_exact THEN least(fewer, rarer, 200) ELSE 0 END AS INTEGER)' %}
-- The two-by-two table in whole numbers, and the centre and half-width of Wilson's interval for each rate
{{ name }}_cells AS {{ fenced }}(
    SELECT *,
        {% for side in ['', 'control_'] %}
        floor({{ side }}size * {{ side }}rate + 0.5 + {{ margin }}) AS {{ side }}ayes,
        floor({{ side }}size * (1 - {{ side }}rate) + 0.5 + {{ margin }}) AS {{ side }}noes,
        ({{ side }}size * {{ side }}rate + power({{ z }}, 2) / 2)
            / ({{ side }}size + power({{ z }}, 2)) AS {{ side }}centre,
        {{ z }} * sqrt({{ side }}size * {{ side }}rate * (1 - {{ side }}rate) + power({{ z }}, 2) / 4)
            / ({{ side }}size + power({{ z }}, 2)) AS {{ side }}half,
        {% endfor %}
        CASE WHEN is_control = 0
            THEN (size * rate + control_size * control_rate) / nullif(size + control_size, 0) END AS pooled
    FROM {{ table }}
),
-- The table's smaller margins and the count where they cross; each rate's square, less that of its reach to an end
{{ name }}_margins AS {{ fenced }}(
    SELECT *,
        least(ayes + noes, control_ayes + control_noes) AS fewer,
        least(ayes + control_ayes, noes + control_noes) AS rarer,
        ayes + noes + control_ayes + control_noes AS everyone,
        CASE WHEN ayes + noes <= control_ayes + control_noes
            THEN CASE WHEN ayes + control_ayes <= noes + control_noes THEN ayes ELSE noes END
            ELSE CASE WHEN ayes + control_ayes <= noes + control_noes THEN control_ayes ELSE control_noes END
        END AS observed,
        {% for side in ['', 'control_'] %}
        (({{ side }}centre - {{ side }}half) * (2 * {{ side }}rate - {{ side }}centre + {{ side }}half))
            * sign({{ side }}rate) AS {{ side }}below,
        ({{ side }}centre + {{ side }}half) * (2 * {{ side }}rate - {{ side }}centre - {{ side }}half)
            AS {{ side }}above,
        {% endfor %}
        CASE WHEN pooled > 0 AND pooled < 1
            THEN abs(rate - control_rate) / sqrt(pooled * (1 - pooled) * (1 / size + 1 / control_size))
        END AS z
    FROM {{ name }}_cells
),
-- The ratio, its interval and the z-test
{{ name }}_ratios AS {{ fenced }}(
    SELECT *,
        rate / nullif(control_rate, 0) AS ratio,
        CASE WHEN is_control = 0 AND control_rate > 0 THEN CASE WHEN rate = 0 THEN 0
            ELSE below / (rate * control_rate + sqrt(abs(power(rate * control_rate, 2) - below * control_above)))
        END END AS ratio_low,
        CASE WHEN is_control = 0 AND control_below > 0
            THEN (rate * control_rate + sqrt(abs(power(rate * control_rate, 2) - above * control_below)))
                / control_below
        END AS ratio_high,
        2 * {{ sqlmetrics.normal_tail('z') }} AS z_p_value,
        pooled IS NOT NULL AND (fewer * rarer < 5 * everyone OR rarer = 0) AS is_exact
    FROM {{ name }}_margins
),
-- For the exact test, a row for each count that the cell could have, with the log of its chance over that of none
{{ name }}_logs AS (
    SELECT r.*, i,
        sum(CASE WHEN i = 0 THEN 0
            ELSE ln((fewer - i + 1) * (rarer - i + 1) / (i * (everyone - fewer - rarer + i)))
        END) {{ sqlmetrics.over(keys, 'i') }} AS term_log
    FROM {{ name }}_ratios AS r
    {{ sqlmetrics.spell('count_to', last_term) }}
),
-- The same for the count that it has
{{ name }}_terms AS (
    SELECT *,
        CASE WHEN term_log > -600 THEN exp(term_log) ELSE 0 END AS term,
        max(CASE WHEN i = observed THEN term_log END) {{ in_test }} AS observed_log
    FROM {{ name }}_logs
),
-- The exact test adds up the counts that are no likelier than that one
{{ name }} AS (
    SELECT *,
        CASE WHEN is_exact
            THEN sum(CASE WHEN term_log <= observed_log + 1e-10 THEN term ELSE 0 END) {{ in_test }}
                / sum(term) {{ in_test }}
            ELSE z_p_value
        END AS p_value
    FROM {{ name }}_terms
),
{% endmacro %}
