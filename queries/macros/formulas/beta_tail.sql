{# Tails of the beta distribution. Chi-square is its limit for a huge b, and the binomial is a change of variable.

   Engines lack lgamma or recursion, so the density of the log-odds is integrated by a double-exponential rule:
   outwards from the point, and both ways from the mode for the constant that scales it. #}

{# The step `name`: `columns` of `table`, which must tell its rows apart, and a column for each of `tests`. A test
   {a, b, odds} gives the chance that odds drawn from Beta(a, b) exceed `odds`. Odds of zero give 1; a NULL or
   non-positive a or b gives NULL. #}
{% macro beta_tails(name, table, columns, tests) %}
{% set carried = columns | join(', ') %}
{% set barrier = sqlmetrics.engine().barrier %}
-- The arguments of each tail probability, once for each of the 3 legs and 99 nodes of its integral
{{ name }}_arguments AS (
    SELECT {{ carried }},
        CAST(floor((i - 1) / {{ sqlmetrics.double(297) }}) AS INTEGER) AS tail_test,
        mod(i, 3) AS tail_leg,
        (mod(i, 297) - mod(i, 3) - 123) / {{ sqlmetrics.double(36) }} AS tail_u,
        {% for part in ['a', 'b', 'odds'] %}
        {% if tests | length == 1 %}
        {{ sqlmetrics.double((tests.values() | list)[0][part]) }} AS tail_{{ part }}{{ ',' if not loop.last }}
        {% else %}
        CASE
            {% for test in tests.values() %}
            WHEN i <= {{ loop.index * 297 }} THEN {{ sqlmetrics.double(test[part]) }}
            {% endfor %}
        END AS tail_{{ part }}{{ ',' if not loop.last }}
        {% endif %}
        {% endfor %}
    FROM {{ table }}
    CROSS JOIN {{ sqlmetrics.spell('series', 297 * tests | length) }} AS nodes{{ barrier }}
),
-- Mirrored so that a <= b. The point is the distance of the log-odds from their mode
{{ name }}_shapes AS (
    SELECT {{ carried }},
        tail_test, tail_leg,
        least(tail_a, tail_b) AS tail_a,
        greatest(tail_a, tail_b) AS tail_b,
        tail_a <= tail_b AS tail_upright,
        exp(tail_u - exp(-tail_u)) AS tail_node,
        1 + exp(-tail_u) AS tail_step,
        CASE WHEN tail_a > 0 AND tail_b > 0 THEN sqrt(1 / tail_a + 1 / tail_b) END AS tail_width,
        CASE WHEN tail_a > 0 AND tail_b > 0 THEN CASE WHEN tail_a <= tail_b THEN 1 ELSE -1 END
            * ln({{ sqlmetrics.clip('tail_odds', '1e-100', '1e100') }} * (tail_b / tail_a))
        END AS tail_point
    FROM {{ name }}_arguments
    {% if tests | length > 1 %}
    WHERE tail_test = 0 OR tail_a > 0
    {% endif %}
    {{ barrier | trim }}
),
-- Each node's distance from the start of its leg: leg 0 runs outwards from the point, legs 1 and 2 from the mode
{{ name }}_reach AS (
    SELECT *,
        tail_node / (1 / tail_width + CASE
            WHEN tail_leg = 0 AND tail_width > 0
            THEN abs(tail_a - (tail_a + tail_b) / (1 + tail_b / tail_a * exp(-tail_point)))
            ELSE 0
        END) AS tail_reach
    FROM {{ name }}_shapes{{ barrier }}
),
-- Each node's log-odds, from the mode
{{ name }}_nodes AS (
    SELECT *,
        greatest(-400, least(400,
            CASE WHEN tail_leg = 0 THEN tail_point ELSE 0 END
            + CASE WHEN tail_leg = 1 OR (tail_leg = 0 AND tail_point < 0) THEN -tail_reach ELSE tail_reach END
        )) AS tail_at
    FROM {{ name }}_reach{{ barrier }}
),
-- Series stand in for expm1 here and for log1p next, whose rounding would be multiplied by a + b
{{ name }}_growth AS (
    SELECT *,
        CASE WHEN tail_width > 0 THEN tail_a / (tail_a + tail_b) END * CASE
            WHEN abs(tail_at) >= 0.03 THEN exp(tail_at) - 1
            ELSE tail_at * (1 + tail_at / 2 * (1 + tail_at / 3 * (1 + tail_at / 4 * (1 + tail_at / 5
                * (1 + tail_at / 6 * (1 + tail_at / 7 * (1 + tail_at / 8)))))))
        END AS tail_y
    FROM {{ name }}_nodes{{ barrier }}
),
-- The log of the density at each node
{{ name }}_heights AS (
    SELECT *,
        tail_a * tail_at - (tail_a + tail_b) * {{ sqlmetrics.log1p('tail_y') }} AS tail_log
    FROM {{ name }}_growth{{ barrier }}
),
-- The area beyond the point, as a share of the whole
{{ name }}_areas AS (
    SELECT {{ carried }},
        tail_test,
        (tail_point >= 0) = tail_upright AS tail_outer,
        sum(CASE WHEN tail_leg = 0
            THEN tail_reach * tail_step * CASE WHEN tail_log > -500 THEN exp(tail_log) ELSE 0 END END
        ) / sum(CASE WHEN tail_leg > 0 AND tail_log > -500
            THEN tail_reach * tail_step * exp(tail_log) END
        ) AS tail_share
    FROM {{ name }}_heights
    GROUP BY {{ carried }},
        tail_test, (tail_point >= 0) = tail_upright
),
-- The tail probabilities
{{ name }} AS (
    SELECT {{ carried }},
        {% for column in tests %}
        max(CASE WHEN tail_test <> {{ loop.index0 }} THEN NULL
            WHEN tail_outer THEN tail_share ELSE 1 - tail_share END) AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_areas
    GROUP BY {{ carried }}
),
{% endmacro %}


{# ln(1 + y), by a series where the sum would round most of y away. #}
{% macro log1p(y) -%}
    CASE
            WHEN abs({{ y }}) >= 0.03 THEN ln(1 + {{ y }})
            ELSE {{ y }} / 2520 * (2520 - {{ y }} * (1260 - {{ y }} * (840 - {{ y }} * (630 - {{ y }} * (504
                - {{ y }} * (420 - {{ y }} * (360 - {{ y }} * (315 - {{ y }} * (280 - {{ y }} * 252)))))))))
        END
{%- endmacro %}


{# The test for beta_tails() that gives the chance of chi-square with `freedom` degrees exceeding `statistic`. #}
{% macro chi_square(statistic, freedom) %}
    {% set a %}{{ sqlmetrics.double(freedom) }} / 2{% endset %}
    {% set odds %}({{ statistic }}) / 2e25{% endset %}
    {{ return({'a': a, 'b': '1e25', 'odds': odds}) }}
{% endmacro %}
