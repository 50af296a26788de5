{# Runs on PostgreSQL, which sorts and groups slowly but searches an array quickly. AUC, KS and average precision need
   only to know where each row lies among the bads, so the goods between two neighbouring bads make one run. #}

{# The step `name`: `rows` with, for each of the columns `scores`, <score>_slot. That is twice the number of distinct
   scores of its group's bads that are at most its own, less 1 if the last of them equals it. A slot is NULL in a row
   that is left out, and in a group without bads. Groups that have any are numbered in sm_group. Two reads.

   A nested loop would copy the arrays for every row. The planner can choose none for a subquery or a full join. #}
{% macro among_bads(name, rows, sample, scores) %}
{% set groups = sample.groups %}
{% set arrays = {} %}
{% for score in scores %}
    {% set alone %}(SELECT {{ score }}_bads FROM {{ name }}_bads){% endset %}
    {% do arrays.update({score: score ~ '_bads' if groups else alone}) %}
{% endfor %}
-- First read: the scores of the bads, in order
{{ name }}_bads AS MATERIALIZED (
    SELECT {{ sqlmetrics.leading(groups) }}
        {% if groups %}
        row_number() OVER () AS sm_group,
        {% endif %}
        {% for score in scores %}
        {% set value = sqlmetrics.double(score) %}
        array_agg(DISTINCT {{ value }} ORDER BY {{ value }}) AS {{ score }}_bads{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ rows }}
    WHERE sm_bad = 1{{ sqlmetrics.group_by(groups) }}
),
-- Second read: how many of them each score reaches
{{ name }}_searched AS (
    SELECT r.*,
        {% if groups %}
        sm_group,
        {{ arrays.values() | join(', ') }},
        {% endif %}
        {% for score, array in arrays.items() %}
        CASE WHEN sm_bad IS NOT NULL THEN {{ sqlmetrics.spell('edges_below', array, sqlmetrics.double(score)) }} END
            AS {{ score }}_reaches{{ ',' if not loop.last }}
        {% endfor %}
    {% if groups %}
    FROM (SELECT *, TRUE AS sm_is_row FROM {{ rows }} OFFSET 0) AS r
    FULL JOIN {{ name }}_bads AS b ON {{ sqlmetrics.same_keys(groups, 'r', 'b') }}
    WHERE coalesce(sm_is_row, FALSE) OFFSET 0
    {% else %}
    FROM (SELECT * FROM {{ rows }} OFFSET 0) AS r OFFSET 0
    {% endif %}
),
-- Each score's slot: odd at a bad's score, and even between two of them
{{ name }} AS (
    SELECT *,
        {% for score, array in arrays.items() %}
        2 * {{ score }}_reaches
            - CASE WHEN {{ array }}[{{ score }}_reaches] = {{ sqlmetrics.double(score) }} THEN 1 ELSE 0 END
            AS {{ score }}_slot{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_searched
),
{% endmacro %}


{# For the HAVING of rows grouped by `slot`: raises if the first read missed a bad. #}
{% macro saw_its_bads(slot) -%}
    {%- set agree %}coalesce(sum(sm_bad), 0) = 0 OR {{ slot }} % 2 = 1{% endset -%}
    {{ sqlmetrics.same_rows(agree, 'sum(sm_bad)') }}
{%- endmacro %}


{# runs(), of which each is one score or holds only goods. Where ties are common, the search would not pay, and each
   run is one score. The first rows decide that, and never enter a result. Their bad rate is not asked: in a table
   stored by score or date it misleads, and the search is about as quick when half are bad. #}
{% macro pooled_goods(name, rows, sample, plan) %}
{% set sums = sqlmetrics.run_sums(sample, plan) %}
-- Whether most of the first rows that count have a score of their own
{{ name }}_trial AS MATERIALIZED (
    SELECT 3 * count(DISTINCT sm_score) > 2 * count(*) AS pays
    FROM (SELECT sm_score FROM {{ rows }} WHERE sm_bad IS NOT NULL LIMIT 5000) AS first_rows
),
{{ sqlmetrics.among_bads(name ~ '_placed', rows, sample, scores=['sm_score']) }}
-- One row for each slot if so, and otherwise for each score. Scores that a double cannot tell apart stay apart
{{ name }}_ties AS (
    {% for pools in [true, false] %}
    SELECT {{ sqlmetrics.leading(sample.groups) }}
        CASE WHEN count(sm_bad) > 0 THEN min(sm_score) END AS low,
        CASE WHEN count(sm_bad) > 0 THEN {{ 'max' if pools else 'min' }}(sm_score) END AS high,
        {% for column, sum in sums.items() %}
        {{ sum }} AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    {% if pools %}
    FROM (SELECT * FROM {{ name }}_placed OFFSET 0) AS placed
    WHERE (SELECT pays FROM {{ name }}_trial)
    GROUP BY {{ sqlmetrics.leading(sample.groups) }}sm_score_slot, sm_bad IS NULL,
        CASE WHEN sm_score_slot % 2 = 1 THEN sm_score END
    HAVING {{ sqlmetrics.saw_its_bads('sm_score_slot') }}
    UNION ALL
    {% else %}
    FROM {{ rows }}
    WHERE NOT (SELECT pays FROM {{ name }}_trial)
    GROUP BY {{ sqlmetrics.leading(sample.groups) }}CASE WHEN sm_bad IS NOT NULL THEN sm_score END
    {% endif %}
    {% endfor %}
),
{{ sqlmetrics.tied_runs(name, name ~ '_ties', sample, plan, has_high=true) }}
{% endmacro %}
