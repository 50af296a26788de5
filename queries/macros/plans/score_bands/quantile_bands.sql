{# A score's bands at its own quantiles, which only the query knows. Each group may have its own.

   The macros take the same `cut`:
     name      the step that holds the edges
     count     how many bands to cut. It may be SQL of the groups, and then `most` is the largest
     steps     if given, about how many quantile_step()s the bands have in all
     groups    the keys within which to cut them
     single    none if no score can be a 32-bit float. Otherwise {cut, placed}: in SQL, whether the scores that are cut
               are such floats (given the groups), and whether the score to be placed is one (given its row) #}

{# The step cut.name, from the `rows` (the groups, sm_score and the outcome) whose sm_bad is not NULL. Two reads.
   It has a row for each group: the array sm_edges and, if the group has only one score, that as sm_sole. With
   cut.single it has both again, rounded as a 32-bit float would store them. #}
{% macro quantile_edges(rows, sample, cut) %}
{% set name, groups = cut.name, cut.groups %}
{% call sqlmetrics.apart(name) %}
{{ sqlmetrics.quantile_runs(
    name, rows, sqlmetrics.changed(sample, groups=groups),
    count=cut.count, plan={'squares': false, 'more': {}}, columns=[]
) }}
-- The highest score below each quantile bin
{{ name }}_{{ 'neighbours' if cut.single else 'gaps' }} AS (
    SELECT {{ sqlmetrics.leading(groups) }}low, high,
        {% if cut.single %}
        {{ cut.single.cut }} AS sm_single,
        {% endif %}
        {{ sqlmetrics.lag('high') }} {{ sqlmetrics.over(groups, 'low') }} AS below
    FROM {{ name }}_group_quantiles
    WHERE low IS NOT NULL
),
{% if cut.single %}
-- A 32-bit float stands for the decimal that it prints as
{{ name }}_gaps AS (
    SELECT {{ sqlmetrics.leading(groups) }}sm_single,
        {{ sqlmetrics.as_printed('below') }} AS below,
        {{ sqlmetrics.as_printed('low') }} AS low,
        {{ sqlmetrics.as_printed('high') }} AS high
    FROM {{ name }}_neighbours
),
{% endif %}
-- The edge in each gap: a short decimal, or between whole numbers the upper one
{{ name }}_listed AS (
    SELECT *, {{ sqlmetrics.gap_edge('below', 'low', 'sm_single' if cut.single else 'FALSE') }} AS edge
    FROM {{ name }}_gaps
),
-- The edges of the bands
{{ name }} AS {{ sqlmetrics.engine().once }}(
    SELECT
        {% for key in groups %}
        {{ key }} AS {{ key }}_cut,
        {% endfor %}
        {% if cut.single %}
        CASE WHEN min(low) = max(high) THEN min({{ sqlmetrics.at_precision('low', 'float32') }}) END AS sm_sole_single,
        {{ sqlmetrics.spell('array_of', sqlmetrics.at_precision('edge', 'float32'), 'low', 'below IS NOT NULL') }}
            AS sm_edges_single,
        {% endif %}
        {% if cut.get('steps') %}
        {% set wide = 'CASE WHEN low > -1e150 AND high < 1e150 THEN high - low > 1e-150 END' %}
        {% set start %}CASE WHEN {{ wide }} THEN low ELSE 0 END{% endset %}
        {% set scale -%}
            CASE WHEN {{ wide }} THEN ({{ sqlmetrics.steps_in_band(cut) }} - 2e-3) / (high - low) ELSE 0 END
        {%- endset %}
        {{ sqlmetrics.spell('array_of', start, 'low', 'TRUE') }}
            AS sm_starts,
        {{ sqlmetrics.spell('array_of', scale, 'low', 'TRUE') }}
            AS sm_scales,
        {% endif %}
        CASE WHEN min(low) = max(high) THEN min(low) END AS sm_sole,
        {{ sqlmetrics.spell('array_of', 'edge', 'low', 'below IS NOT NULL') }} AS sm_edges
    FROM {{ name }}_listed{{ sqlmetrics.group_by(groups) }}
),
{% endcall %}
{% endmacro %}


{# Continues FROM, so that each row has the quantile_edges() of its group beside it, as the table e. #}
{% macro edges_join(cut) %}
    {{ 'LEFT' if cut.groups else 'CROSS' }} JOIN {{ cut.name }} AS e
        {% for key in cut.groups %}
        {{ 'ON' if loop.first else 'AND' }} {{ sqlmetrics.spell('same', key, key ~ '_cut') }}
        {% endfor %}
{% endmacro %}


{# The band of a `score` that is not NULL, from 1 for the lowest. Beside a sole score, any other is in band 0. #}
{% macro quantile_band(score, cut) -%}
    {%- set most = cut.get('most', cut.count) - 1 -%}
        CASE
            {% if cut.single %}
            WHEN {{ cut.single.placed }} THEN CASE
                WHEN {{ score }} <> sm_sole_single THEN 0
                ELSE 1 + {{ sqlmetrics.edges_below('sm_edges_single', score, most=most) }}
            END
            {% endif %}
            WHEN {{ score }} <> sm_sole THEN 0
            ELSE 1 + {{ sqlmetrics.edges_below('sm_edges', score, most=most) }}
        END
{%- endmacro %}


{% macro steps_in_band(cut) -%}
    (1 + floor({{ sqlmetrics.double(cut.steps - 1) }} / {{ cut.count }}))
{%- endmacro %}


{# A number that rises with the `score`, whose quantile_band() is `band`. Each band is cut into steps of equal width,
   and scores above all that were cut in it have one more. The odd constants keep round scores off the edges. #}
{% macro quantile_step(score, band, cut) -%}
    {%- set steps = sqlmetrics.steps_in_band(cut) -%}
    {%- set index %}greatest({{ band }}, 1){% endset -%}
    CAST({{ band }} * ({{ steps }} + 1) + floor(least(greatest(
            (least(greatest({{ score }}, -1e150), 1e150) - {{ sqlmetrics.spell('element', 'sm_starts', index) }})
            * {{ sqlmetrics.spell('element', 'sm_scales', index) }} + 1e-3,
        0), {{ steps }})) AS INTEGER)
{%- endmacro %}
