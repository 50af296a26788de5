{# The binomial tail when defaults move together, in the one-factor model behind Basel's risk weights.

   A loan goes bad if √ρ X + √(1 - ρ) E < Φ⁻¹(PD), where X is the economy and E is the loan's own, both standard normal.
   There are d or more bads among n if that holds for the d-th lowest E, whose Φ is drawn from Beta(d, n - d + 1). So
   the tail is the mean, over that beta, of the chance that X is low enough.

   The mean is integrated over the log-odds by the tanh-sinh rule, which is finest at the ends of a leg. The three legs
   meet at the beta's mode and at the PD, where a weak correlation makes the chance fall steeply. #}

{# The step `name`: `columns` of `table`, which must tell its rows apart, and in `column` that tail. `bads` and `goods`
   are numbers of observations. Without a bad the tail is NULL. #}
{% macro correlated_tail(name, table, columns, column, bads, goods, pd, correlation) %}
{% set carried = columns | join(', ') %}
{% set fenced = sqlmetrics.engine().fenced %}
{% set rho = sqlmetrics.number(correlation) %}
-- The beta's arguments, once for each of the 3 legs and 161 nodes of the integral
{{ name }}_arguments AS {{ fenced }}(
    SELECT {{ carried }},
        mod(i, 3) AS tail_leg,
        (floor((i - 1) / {{ sqlmetrics.double(3) }}) - 80) / {{ sqlmetrics.double(26) }} AS tail_u,
        CASE WHEN {{ bads }} > 0 THEN {{ bads }} END AS tail_a,
        {{ goods }} + 1 AS tail_b,
        {{ sqlmetrics.clip(pd, '1e-100', '1') }} AS tail_pd
    FROM {{ table }}
    CROSS JOIN {{ sqlmetrics.spell('series', 483) }} AS nodes
),
-- Where the density ends and where the PD lies, in log-odds from the mode; and how far along its leg a node is
{{ name }}_marks AS {{ fenced }}(
    SELECT *,
        -28 / tail_a - 8 * sqrt(1 / tail_a + 1 / tail_b) AS tail_low,
        28 / tail_b + 8 * sqrt(1 / tail_a + 1 / tail_b) AS tail_high,
        ln(tail_pd / greatest(1 - tail_pd, 1e-100) * tail_b / tail_a) AS tail_point,
        1 / (1 + exp(1.5 * (exp(-tail_u) - exp(tail_u)))) AS tail_part
    FROM {{ name }}_arguments
),
-- The ends of each leg
{{ name }}_legs AS {{ fenced }}(
    SELECT *,
        CASE tail_leg
            WHEN 0 THEN tail_low
            WHEN 1 THEN greatest(least(tail_point, 0), tail_low)
            ELSE least(greatest(tail_point, 0), tail_high)
        END AS tail_from,
        CASE tail_leg
            WHEN 0 THEN greatest(least(tail_point, 0), tail_low)
            WHEN 1 THEN least(greatest(tail_point, 0), tail_high)
            ELSE tail_high
        END AS tail_to
    FROM {{ name }}_marks
),
-- Each node's log-odds from the mode, and its width
{{ name }}_nodes AS {{ fenced }}(
    SELECT *,
        tail_from + (tail_to - tail_from) * tail_part AS tail_at,
        (tail_to - tail_from) * tail_part * (1 - tail_part) * (exp(tail_u) + exp(-tail_u)) AS tail_width
    FROM {{ name }}_legs
),
-- Its odds
{{ name }}_odds AS {{ fenced }}(
    SELECT *, tail_a / tail_b * exp(greatest(tail_at, -230)) AS tail_odds
    FROM {{ name }}_nodes
),
-- The log of the density there, and the smaller tail of its probability and of the PD
{{ name }}_heights AS {{ fenced }}(
    SELECT *,
        tail_a * tail_at - (tail_a + tail_b) * ln((1 + tail_odds) / (1 + tail_a / tail_b)) AS tail_log,
        least(tail_odds, 1) / (1 + tail_odds) AS own_tail,
        greatest(least(tail_pd, 1 - tail_pd), 1e-100) AS limit_tail
    FROM {{ name }}_odds
),
{{ sqlmetrics.normal_distances(name ~ '_normal', name ~ '_heights', ['own', 'limit']) }}
-- How good the economy may be for so many loans to go bad
{{ name }}_economies AS {{ fenced }}(
    SELECT *,
        CASE WHEN tail_log > -500 THEN tail_width * exp(tail_log) END AS tail_mass,
        (sign(2 * tail_pd - 1) * limit_z - sqrt(1 - {{ rho }}) * sign(tail_odds - 1) * own_z)
            / greatest(sqrt({{ rho }}), 1e-30) AS tail_x
    FROM {{ name }}_normal
),
-- The chance of that, averaged over the beta
{{ name }} AS (
    SELECT {{ carried }},
        sum(tail_mass * greatest({{ sqlmetrics.normal_tail('(-tail_x)') }}, 1e-50)) / sum(tail_mass) AS {{ column }}
    FROM {{ name }}_economies
    GROUP BY {{ carried }}
),
{% endmacro %}
