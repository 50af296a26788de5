{# Rows to moves between states, in one read. `given` holds the arguments of migration(). #}

{# The scale of a call, once its arguments are seen to describe two columns, a panel or a history. #}
{% macro migration_scale(sample, given) %}
    {% set paired = given.before is not none and given.after is not none %}
    {% set panel = given.key is not none and given.period is not none and given.state is not none %}
    {% set any_pair = given.before is not none or given.after is not none %}
    {% set any_panel = given.key is not none or given.period is not none or given.state is not none
        or given.every is not none or given.horizon != 1 or given.carry_to is not none or given.allow_gaps %}
    {% if not (paired and not any_panel) and not (panel and not any_pair) %}
        {{ sqlmetrics.refuse("give either before and after, or a panel's key, period and state. "
            ~ 'Only a panel takes every, horizon, carry_to and allow_gaps.') }}
    {% elif given.carry_to is none and given.since is not none %}
        {{ sqlmetrics.idle('since', 'without carry_to', 'In a panel, choose the periods with where') }}
    {% elif given.carry_to is not none and given.allow_gaps %}
        {{ sqlmetrics.idle('allow_gaps', 'with carry_to, which fills every gap', 'Leave carry_to out') }}
    {% elif given.carry_to is not none and given.every is none %}
        {{ sqlmetrics.refuse('carry_to needs a date as period, and every: day, week, month, quarter or year.') }}
    {% endif %}
    {{ sqlmetrics.check_count('horizon', given.horizon, low=1, high=1000) }}
    {{ return(sqlmetrics.rating_scale(sample, given.before if given.state is none else given.state,
        grades=given.grades, defaults=given.defaults, exits=given.exits)) }}
{% endmacro %}


{# The step sm_moves: groups, from_place and to_place (among the states), n (and n_q) and records. `to_place` is
   one past the last state for a loan that is gone. `from_place` is NULL for rows that begin no move. #}
{% macro moves(sample, scale, given) %}
{% set groups = sqlmetrics.leading(sample.groups) %}
{% set panel = given.state is not none %}
{% set before, after = (given.state, given.state) if panel else (given.before, given.after) %}
{% set sums = sqlmetrics.measures(sample, squares=true) %}
{% if given.carry_to is not none %}
{{ sqlmetrics.history_pairs(sample, given, sums) }}
{% elif panel %}
{{ sqlmetrics.panel_pairs(sample, scale, given, sums) }}
{% else %}
{{ sqlmetrics.rows('sm_rows', sample, columns=[before, after]) }}
-- Each pair of values
sm_pairs AS (
    SELECT {{ groups }}sm_x1 AS sm_before,
        sm_x2 AS sm_after,
        sm_bad IS NOT NULL AS usable,
        count(*) AS records,
        {% for column, sum in sums.items() %}
        {{ sum }} AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_rows
    GROUP BY {{ groups }}sm_x1, sm_x2, sm_bad IS NOT NULL
),
{% endif %}
-- The places of the values among the states, from the safest grade
sm_places AS (
    SELECT {{ groups }}usable, records, n{{ ', n_q' if sample.weight }},
        {{ sqlmetrics.state_place(sample, scale, before, 'sm_before') }} AS start_place,
        {{ sqlmetrics.state_place(sample, scale, after, 'sm_after') }} AS end_place
    FROM sm_pairs
    {% if panel and sample.where %}
    WHERE sm_chosen = 1
    {% endif %}
),
-- A move starts in a grade. It ends in a state or, one place past the last, with the loan gone
sm_moves AS (
    SELECT {{ groups }}records, n{{ ', n_q' if sample.weight }},
        CASE WHEN usable AND start_place <= {{ scale.grades }} THEN start_place END AS from_place,
        coalesce(end_place, {{ scale.states | length + 1 }}) AS to_place
    FROM sm_places
),
{% endmacro %}


{# The step sm_rows of a panel or a history, with the key as sm_x1..., sm_before and what `times` selects. `where` marks
   the rows that start a move as sm_chosen and drops none, so that it cannot make a loan seem to leave. #}
{% macro state_rows(sample, given, times) %}
{% set chosen_weight -%}
    CASE WHEN {{ sample.where }}
            THEN {{ sample.weight }} END
{%- endset %}
{% set weight = chosen_weight if sample.where and sample.weight else sample.weight %}
{% set more -%}
        {{ sqlmetrics.column_sql(given.state) }} AS sm_before,
        {% if sample.where %}
        CASE WHEN {{ sample.where }}
            THEN 1 ELSE 0 END AS sm_chosen,
        {% endif %}
        {{ times }}
{%- endset %}
{{ sqlmetrics.rows(
    'sm_rows', sqlmetrics.changed(sample, where=none, weight=weight),
    columns=sqlmetrics.key_columns(sample, given.key), more=more
) }}
{% endmacro %}


{# The step sm_pairs of a panel: each row's state with the same loan's state `horizon` periods later.

   A history, read as a panel, would seem to lose every loan whose rating stays. It shows in the loans that come back:
   most of them do so after a gap, or many do and hardly any move ends in the state that it started in. #}
{% macro panel_pairs(sample, scale, given, sums) %}
{% set groups, horizon = sqlmetrics.leading(sample.groups), given.horizon %}
{% set keys = sqlmetrics.numbered('sm_x', sqlmetrics.as_list(given.key)) %}
{% set chosen = 'sm_chosen, ' if sample.where else '' %}
{% set called = sqlmetrics.literal('period "' ~ sqlmetrics.column_name(given.period) ~ '"') %}
{% set loan %}{{ sqlmetrics.partition_by(keys) }} ORDER BY sm_period{% endset %}
{% set at_end %}RANGE BETWEEN {{ horizon }} FOLLOWING AND {{ horizon }} FOLLOWING{% endset %}
{% set repeated -%}
    'the key ' || min(repeated) OVER ()
                || ' has several rows in one period. Give a source with one row for each key and period.'
                || ' If it has a row for each change of rating, give carry_to.'
{%- endset %}
{% set sparse -%}
    'loans lack a row but come back later, in ' || {{ sqlmetrics.text('all_gaps') }}
                || ' moves. If the source has a row for each change of rating, give carry_to: the last day on'
                || ' which ratings are known. If a loan without later rows has left, give allow_gaps.'
{%- endset %}
{% set uncounted -%}
    {{ called }} || ' has the value ' || {{ sqlmetrics.text('sm_period') }}
                || '. Give whole numbers below 100,000 that count periods, or a date with every.'
{%- endset %}
{% set times %}{{ sqlmetrics.panel_time(sample, given, called) }} AS sm_when,{% endset %}
{{ sqlmetrics.state_rows(sample, given, times) }}
-- Periods are numbered consecutively
sm_dated AS (
    SELECT {{ groups }}{{ sqlmetrics.leading(keys) }}{{ chosen }}sm_before, {{ sqlmetrics.outcome_list(sample) }},
        CASE WHEN {{ sqlmetrics.has_key(keys) }}
            THEN {{ 'sm_when' if given.every is none else sqlmetrics.period_number('sm_when', given.every) }}
        END AS sm_period
    FROM sm_rows
),
{% if horizon == 1 %}
-- Each row with its loan's next
sm_ahead AS (
    SELECT *,
        {{ sqlmetrics.lead('sm_period') }} OVER ({{ loan }}) - sm_period AS sm_step,
        {{ sqlmetrics.lead('sm_before') }} OVER ({{ loan }}) AS sm_next
    FROM sm_dated
),
-- A loan that lacks the next period but comes back is not gone: it has a gap
sm_followed AS (
    SELECT *,
        CASE WHEN sm_step = 1 THEN sm_next END AS sm_after,
        coalesce(sm_step > 1, FALSE) AS sm_gap
    FROM sm_ahead
),
{% else %}
{% set type = sqlmetrics.type_of(sample, given.state) %}
{% set defaults, exits = sqlmetrics.codes(given.defaults), sqlmetrics.codes(given.exits) %}
{% set ending -%}
    coalesce({{ 'sm_default, ' if scale.defaults }}sm_next, {{ 'sm_exit' if exits else 'NULL' }})
{%- endset %}
-- Each row with what became of its loan within the horizon, and at its end
sm_ahead AS (
    SELECT *,
        {{ sqlmetrics.lead('sm_period') }} OVER ({{ loan }}) - sm_period AS sm_step,
        {% for name, codes in [('sm_default', defaults), ('sm_exit', exits)] %}
        {% if codes %}
        min(CASE WHEN {{ sqlmetrics.label_in('sm_before', type, codes) }} THEN sm_before END)
            OVER ({{ loan }} RANGE BETWEEN 1 FOLLOWING AND {{ horizon }} FOLLOWING) AS {{ name }},
        {% endif %}
        {% endfor %}
        {{ sqlmetrics.first_value('sm_before') }} OVER ({{ loan }} {{ at_end }}) AS sm_next,
        {{ sqlmetrics.first_value('sm_period') }} OVER ({{ loan }}
            RANGE BETWEEN {{ horizon }} FOLLOWING AND UNBOUNDED FOLLOWING) - sm_period AS sm_reach
    FROM sm_dated
),
-- A default on the way counts, whatever follows. A loan that lacks the last period but comes back has a gap
sm_followed AS (
    SELECT *,
        {{ ending }} AS sm_after,
        {{ ending }} IS NULL AND coalesce(sm_reach > {{ horizon }}, FALSE) AS sm_gap
    FROM sm_ahead
),
{% endif %}
-- Each pair of values in each period
sm_period_pairs AS (
    SELECT {{ groups }}{{ chosen }}sm_period, sm_before, sm_after,
        sm_bad IS NOT NULL AND NOT sm_gap AS followed,
        count(*) AS records,
        count(CASE WHEN sm_gap THEN 1 END) AS gaps,
        min(CASE WHEN sm_step = 0 THEN {{ sqlmetrics.key_text(keys) }} END) AS repeated,
        {% for column, sum in sums.items() %}
        {{ sum }} AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_followed
    GROUP BY {{ groups }}{{ chosen }}sm_period, sm_before, sm_after, sm_bad IS NOT NULL AND NOT sm_gap
),
-- Nothing is known of a move that would end in a period which the panel lacks, as after its last
sm_seen AS (
    SELECT *, count(sm_period) OVER (ORDER BY sm_period {{ at_end }}) > 0 AS end_is_seen
    FROM sm_period_pairs
),
-- Of the other moves: how many end in a gap, how many in a gap or a state, and how many in the same state
sm_gaps AS (
    SELECT *,
        sum(CASE WHEN end_is_seen THEN gaps ELSE 0 END) OVER () AS all_gaps,
        sum(CASE WHEN NOT end_is_seen THEN 0 WHEN sm_after IS NULL THEN gaps ELSE records END) OVER () AS all_continued,
        sum(CASE WHEN end_is_seen AND sm_after = sm_before THEN records ELSE 0 END) OVER () AS all_unchanged
    FROM sm_seen
),
-- The pairs, provided that the rows are a panel
sm_pairs AS (
    SELECT {{ groups }}{{ chosen }}sm_before, sm_after, records{{ ', n_q' if sample.weight }},
        followed AND end_is_seen AS usable,
        CASE
            WHEN min(repeated) OVER () IS NOT NULL
            THEN {{ sqlmetrics.fail(repeated) }}
            {% if given.every is none %}
            WHEN sm_period <> floor(sm_period) OR abs(sm_period) >= 100000
            THEN {{ sqlmetrics.fail(uncounted) }}
            {% endif %}
            {% if not given.allow_gaps %}
            WHEN all_gaps >= 5 AND (all_gaps * 2 > all_continued
                OR (all_gaps * 10 > all_continued AND all_unchanged * 8 < all_continued))
            THEN {{ sqlmetrics.fail(sparse) }}
            {% endif %}
            ELSE n
        END AS n
    FROM sm_gaps
),
{% endmacro %}


{# A panel's period: a date with `every`, and else a number. `called` is SQL for its name in a message. #}
{% macro panel_time(sample, given, called) -%}
    {%- set period, type = sqlmetrics.column_sql(given.period), sqlmetrics.type_of(sample, given.period) -%}
    {%- if given.every is not none -%}
        {{ sqlmetrics.date_of(sample, given.period, period, given.time_zone) }}
    {%- elif type is none and sqlmetrics.engine().reflects_types -%}
        {%- set message -%}
            {{ called }} || ' is not a number. For a date, give every: day, week, month, quarter or year.'
        {%- endset -%}
        CASE WHEN {{ sqlmetrics.spell('is_number', period) }} THEN {{ sqlmetrics.spell('try_number', period) }}
            ELSE {{ sqlmetrics.fail(message) }} END
    {%- elif type is none or type in sqlmetrics.number_types() -%}
        {{ period }}
    {%- else -%}
        {{ sqlmetrics.refuse('period "' ~ sqlmetrics.column_name(given.period) ~ '" is ' ~ type
            ~ '. Give a date with every (day, week, month, quarter or year), or consecutive whole numbers.') }}
    {%- endif -%}
{%- endmacro %}
