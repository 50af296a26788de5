{# The migration matrix: per group, one row for each grade before and each state after. The z-tests are those of the
   ECB's instructions for reporting validation results (2019), 2.5.5.2. #}
{% macro migration_cells(source, before=none, after=none, grades=none, key=none, period=none, state=none, every=none,
    horizon=1, defaults=none, exits=none, by=none, weight=none, counts=false, where=none, time_zone=none, types=none,
    carry_to=none, since=none, allow_gaps=false) %}
{% set given = dict(source=source, before=before, after=after, grades=grades, key=key, period=period, state=state,
    every=every, horizon=horizon, defaults=defaults, exits=exits, by=by, weight=weight, counts=counts, where=where,
    time_zone=time_zone, types=types, carry_to=carry_to, since=since, allow_gaps=allow_gaps) %}
{% set sample = sqlmetrics.sample(given) %}
{% set scale = sqlmetrics.migration_scale(sample, given) %}
{% set groups = sqlmetrics.leading(sample.groups) %}
{% set last = scale.grades %}
{% set along_row = sqlmetrics.over(sample.groups + ['from_place'], 'to_place') %}
{% call sqlmetrics.query('migration_cells', given) %}
{{ sqlmetrics.moves(sample, scale, given) }}
-- Every state after, also those that nobody reached
sm_columns AS (
    SELECT {{ groups }}from_place,
        i AS to_place,
        sum(CASE WHEN to_place = i THEN n ELSE 0 END) AS n,
        sum(n) AS before_n,
        {% if sample.weight %}
        sum(n_q) AS before_n_q,
        {% endif %}
        sum(records) AS records
    FROM sm_moves
    CROSS JOIN {{ sqlmetrics.spell('series', scale.states | length + 1) }} AS places
    GROUP BY {{ groups }}from_place, i
),
-- Every grade before
sm_cells AS (
    SELECT {{ groups }}i AS from_place,
        to_place,
        sum(CASE WHEN from_place > 0 THEN 0 ELSE records END) AS excluded,
        {% for column in ['n', 'before_n'] + (['before_n_q'] if sample.weight else []) %}
        sum(CASE WHEN from_place = i THEN {{ column }} ELSE 0 END) AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_columns
    CROSS JOIN {{ sqlmetrics.spell('series', last) }} AS places
    GROUP BY {{ groups }}i, to_place
),
-- Each cell's share of its row, and that of its neighbour towards the diagonal
sm_shares AS (
    SELECT *,
        n / nullif(before_n, 0) AS share,
        CASE
            WHEN to_place < from_place THEN {{ sqlmetrics.lead('n') }} {{ along_row }}
            WHEN to_place > from_place AND to_place <= {{ last }} THEN {{ sqlmetrics.lag('n') }} {{ along_row }}
        END / nullif(before_n, 0) AS nearer
    FROM sm_cells
),
-- The difference between the two in standard errors, where it has any
sm_tests AS (
    SELECT *,
        CASE WHEN share + nearer > 0 AND share < 1 AND nearer < 1 THEN (nearer - share) / sqrt(
            (share * (1 - share) + nearer * (1 - nearer) + 2 * share * nearer)
            / ({{ sqlmetrics.effective_size(sample, 'before_n') }})
        ) END AS z
    FROM sm_shares
),
{% call sqlmetrics.result(sample, 'A small p-value says that a cell holds more than its neighbour towards the diagonal',
    columns=['before', 'after', 'move', 'n', 'before_n', 'share', 'z', 'p_value', 'excluded'],
    order=['from_place', 'to_place'], counts=['n', 'before_n']) %}
    SELECT {{ groups }}from_place, to_place, n, before_n, share, z, excluded,
        {{ sqlmetrics.state_name(scale, 'from_place') }} AS before,
        {{ sqlmetrics.state_name(scale, 'to_place') }} AS after,
        CASE
            WHEN to_place = from_place THEN 'stay'
            WHEN to_place < from_place THEN 'upgrade'
            WHEN to_place <= {{ last }} THEN 'downgrade'
            WHEN to_place <= {{ last + scale.defaults }} THEN 'default'
            ELSE 'exit'
        END AS move,
        {{ sqlmetrics.normal_tail('(-z)') }} AS p_value
    FROM sm_tests
{% endcall %}
{% endcall %}
{% endmacro %}
