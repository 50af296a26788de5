{# The step `name`: the rows of `table`, which `keys` tell apart, and in `column` the chance that chi-square exceeds
   `statistic`. Read it WHERE i = 0: the other rows are its terms.

   For a whole number k of degrees of `freedom`, and h = statistic / 2, that chance is the sum of e^-h h^a / a! over
   a = k/2 - 1, k/2 - 2, ... down to 0; or down to 1/2, plus both tails of the normal beyond √statistic. #}
{% macro chi_square_tail(name, table, keys, column, statistic, freedom) %}
{% set log_root = 'ln(greatest(root, 1e-100))' %}
{% set odd %}mod({{ freedom }}, 2){% endset %}
{% set last_term %}CAST(floor({{ freedom }} / 2e0) AS INTEGER){% endset %}
{% set divisor %}2 * i + {{ odd }}{% endset %}
-- Chi-square's tail is a finite sum, with a row here for each term
{{ name }}_terms AS {{ sqlmetrics.engine().fenced }}(
    SELECT t.*, i, sqrt(abs({{ statistic }})) AS root
    FROM {{ table }} AS t
    {{ sqlmetrics.spell('count_to', last_term) }}
),
-- The log of each term, from the one before
{{ name }}_logs AS {{ sqlmetrics.engine().fenced }}(
    SELECT *,
        sum(CASE
            WHEN i = 0 THEN {{ odd }} * ({{ log_root }} - 0.22579135264472744e0) - root * root / 2
            ELSE 2 * {{ log_root }} - ln({{ sqlmetrics.double(divisor) }})
        END) {{ sqlmetrics.over(keys, 'i') }} AS tail_log
    FROM {{ name }}_terms
),
-- Their sum and, for an odd number of degrees, the normal's tails
{{ name }} AS (
    SELECT *,
        CASE WHEN root IS NOT NULL THEN least(1,
            sum(CASE WHEN 2 * i + 2 <= {{ freedom }} AND tail_log > -700 THEN exp(tail_log) ELSE 0 END)
                {{ sqlmetrics.over(keys) }}
            + 2 * {{ odd }} * {{ sqlmetrics.normal_tail('root') }}
        ) END AS {{ column }}
    FROM {{ name }}_logs
),
{% endmacro %}
