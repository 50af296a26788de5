{# The step sm_pairs of a history, which has a row for each change of rating, in one read. A move runs from the end of
   a period to the end of the one `horizon` later, and at each end a loan has the state of its latest row.

   A row is copied for each end at which it holds. Only its first copy counts in `records`: if that starts no move,
   neither does a later one. A group that is the column `period` becomes the day on which the move starts. #}
{% macro history_pairs(sample, given, sums) %}
{% set groups, horizon, every = sqlmetrics.leading(sample.groups), given.horizon, given.every %}
{% set keys = sqlmetrics.numbered('sm_x', sqlmetrics.as_list(given.key)) %}
{% set chosen = 'sm_chosen, ' if sample.where else '' %}
{% set type, time = sqlmetrics.type_of(sample, given.state), sqlmetrics.column_sql(given.period) %}
{% set defaults = sqlmetrics.codes(given.defaults) %}
{% set ended = defaults + sqlmetrics.codes(given.exits) %}
{% set day_after = sqlmetrics.later(sqlmetrics.given_date('carry_to', given.carry_to), 1, 'DAY') %}
{% set unfinished -%}
    {{ sqlmetrics.spell('week', day_after) if every == 'week'
        else sqlmetrics.spell('period', day_after, every, every | upper) }}
{%- endset %}
{% set in_time %}{{ sqlmetrics.partition_by(keys) }} ORDER BY sm_time NULLS FIRST{% endset %}
{% set loan %}{{ sqlmetrics.partition_by(keys) }} ORDER BY sm_period{% endset %}
{% set times -%}
        {{ time }} AS sm_time,
        {{ sqlmetrics.date_of(sample, given.period, time, given.time_zone) }} AS sm_when,
{%- endset %}
{% set repeated -%}
    'the key ' || {{ sqlmetrics.key_text(keys) }} || ' has several rows at ' || {{ sqlmetrics.text('sm_time') }}
                || '. Keep the one that held, or give period the time of day.'
{%- endset %}
{% set too_long -%}
    'the rating given at ' || {{ sqlmetrics.text('sm_time') }}
                || ' would be carried over more than 10,000 periods. Give since, or longer periods in every.'
{%- endset %}
{% set none_starts -%}
    since is {{ given.since }}, which is not before carry_to. Give an earlier day.
{%- endset %}
{{ sqlmetrics.state_rows(sample, given, times) }}
-- Periods are numbered consecutively. The last is the latest that is over at the end of carry_to
sm_dated AS (
    SELECT {{ groups }}{{ sqlmetrics.leading(keys) }}{{ chosen }}sm_before, sm_time,
        {{ sqlmetrics.outcome_list(sample) }},
        CASE WHEN {{ sqlmetrics.has_key(keys) }} THEN {{ sqlmetrics.period_number('sm_when', every) }} END AS sm_given,
        {{ sqlmetrics.period_number(day_after, every) }} - 1 AS sm_last
    FROM sm_rows
),
-- The first and the final period at whose end each row holds
sm_spans AS (
    SELECT *,
        {% if given.since is none %}
        sm_given AS sm_first,
        {% else %}
        {% set since = sqlmetrics.period_number(sqlmetrics.given_date('since', given.since), every) %}
        {{ sqlmetrics.refuse(none_starts) if given.since >= given.carry_to }}
        CASE WHEN sm_given IS NOT NULL THEN greatest(sm_given, {{ since }}) END AS sm_first,
        {% endif %}
        least(coalesce({{ sqlmetrics.lead('sm_given') }} OVER ({{ in_time }}) - 1, sm_last), sm_last) AS sm_final,
        {{ sqlmetrics.lead('sm_time') }} OVER ({{ in_time }}) AS sm_next_time
    FROM sm_dated
),
-- How many more ends it is needed for. A state that is no grade can only end the moves that were under way
sm_reaches AS {{ sqlmetrics.engine().fenced }}(
    SELECT *,
        coalesce(sm_first <= sm_final, FALSE) AS sm_holds,
        CASE
            WHEN sm_given IS NULL THEN 0
            WHEN sm_next_time = sm_time
            THEN {{ sqlmetrics.fail(repeated) }}
            WHEN sm_first > sm_final THEN 0
            {% if ended %}
            WHEN {{ sqlmetrics.label_in('sm_before', type, ended) }}
            THEN least(sm_final - sm_first, {{ horizon - 1 }})
            {% endif %}
            WHEN sm_final - sm_first >= 10000
            THEN {{ sqlmetrics.fail(too_long) }}
            ELSE sm_final - sm_first
        END AS sm_more
    FROM sm_spans
),
-- A copy for each of those ends. A row that holds at none stays in its own period, since it may be a default
sm_carried AS (
    SELECT {{ groups }}{{ sqlmetrics.leading(keys) }}{{ chosen }}sm_before, sm_holds, sm_last, i,
        {{ sqlmetrics.outcome_list(sample) }},
        CASE WHEN sm_holds THEN sm_first + i ELSE sm_given END AS sm_period
    FROM sm_reaches
    {{ sqlmetrics.spell('count_to', 'sm_more') }}
),
-- Each copy with its loan's state at the horizon. A default on the way counts, however short it was
sm_followed AS (
    SELECT *,
        sm_holds AND sm_period + {{ horizon }} <= sm_last AS sm_starts,
        {% if defaults %}
        min(CASE WHEN {{ sqlmetrics.label_in('sm_before', type, defaults) }} THEN sm_before END)
            OVER ({{ loan }} RANGE BETWEEN 1 FOLLOWING AND {{ horizon }} FOLLOWING) AS sm_default,
        {% endif %}
        min(CASE WHEN sm_holds THEN sm_before END)
            OVER ({{ loan }} RANGE BETWEEN {{ horizon }} FOLLOWING AND {{ horizon }} FOLLOWING) AS sm_next
    FROM sm_carried
),
-- The moves
sm_ended AS (
    SELECT {{ chosen }}sm_before, sm_starts, i, {{ sqlmetrics.outcome_list(sample) }},
        {% for column in sample.by %}
        {% if column == given.period %}
        {% set next_period = sqlmetrics.periods_later(unfinished, 'CAST(sm_period - sm_last AS INTEGER)', every) %}
        CASE WHEN sm_starts THEN {{ sqlmetrics.later(next_period, -1, 'DAY') }} END AS sm_g{{ loop.index }},
        {% else %}
        sm_g{{ loop.index }},
        {% endif %}
        {% endfor %}
        {{ 'coalesce(sm_default, sm_next)' if defaults else 'sm_next' }} AS sm_after
    FROM sm_followed
    WHERE sm_starts OR i = 0
),
-- Each pair of values
sm_pairs AS (
    SELECT {{ groups }}{{ chosen }}sm_before, sm_after,
        sm_bad IS NOT NULL AND sm_starts AS usable,
        count(CASE WHEN i = 0 THEN 1 END) AS records,
        {% for column, sum in sums.items() %}
        {{ sum }} AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM sm_ended
    GROUP BY {{ groups }}{{ chosen }}sm_before, sm_after, sm_bad IS NOT NULL AND sm_starts
),
{% endmacro %}
