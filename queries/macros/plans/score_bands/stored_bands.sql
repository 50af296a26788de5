{# A score's bands from a stored binning: those of the feature that has the score's name or expression. #}

{# The stored_binning() of the `scores`, which are columns, for score_binning_steps() and stored_bands(). #}
{% macro score_binning(binning, sample, scores) %}
    {% set rows, features = sqlmetrics.stored_rows(binning), [] %}
    {% for column in scores %}
        {% set score, alike = sqlmetrics.column_sql(column), [] %}
        {% for row in rows or [] if row.feature %}
            {% set name, expression = row.feature, row.get('expression') or '' %}
            {% set spellings = [name, sqlmetrics.quote(name), '(' ~ name ~ ')', expression, '(' ~ expression ~ ')'] %}
            {% if name not in alike and score | lower in spellings | map('lower') | list %}
                {% do alike.append(name) %}
            {% endif %}
        {% endfor %}
        {% if rows and alike | length != 1 %}
            {{ sqlmetrics.refuse(
                'the binning has no single feature named like the score ' ~ score
                ~ '. Fit it on the score, or rename its feature.'
            ) }}
        {% endif %}
        {% do features.append({'name': alike[0] if rows else sqlmetrics.score_feature(loop.index), 'sql': score}) %}
    {% endfor %}
    {{ return(sqlmetrics.stored_binning('sm_score_binning' if rows is none else binning, sample, features)) }}
{% endmacro %}


{# What a score's feature is called where only the query can read the binning. #}
{% macro score_feature(position) -%}
    score{% if position > 1 %} {{ position }}{% endif %}
{%- endmacro %}


{# Once in a query: the step sm_score_bands, with a row for each score (sm_feature) and bin that holds ranges. #}
{% macro score_binning_steps(stored, binning, sample, scores) %}
{% if not stored.in_hand %}
{% set quote = sqlmetrics.literal(sqlmetrics.engine().quote) %}
{% set name, folded = sqlmetrics.lower("trim(coalesce(feature, ''))"), sqlmetrics.lower('feature') %}
{% set renamed -%}
        CASE
            {% for column in scores %}
            WHEN {{ sqlmetrics.lower(sqlmetrics.called(sqlmetrics.column_sql(column), sample.source)) }}
                IN ({{ folded }}, {{ name }}, {{ quote }} || {{ folded }} || {{ quote }})
                THEN '{{ sqlmetrics.score_feature(loop.index) }}'
            {% endfor %}
        END
{%- endset %}
-- The stored binning's rows for the scores, and any that name no feature
sm_score_binning AS (
    {% if sqlmetrics.engine().reflects_types %}
    SELECT * EXCLUDE (feature, sm_name), sm_name AS feature
    {% else %}
    SELECT sm_name AS feature, bin, kind, lower, upper, value
    {% endif %}
    FROM (
        SELECT *, {{ name }} = '' AS sm_unnamed,
        {{ renamed }} AS sm_name
        FROM {{ binning }}
    ) AS named
    WHERE sm_unnamed OR sm_name IS NOT NULL
),
{% endif %}
{% if stored.plain %}
{{ sqlmetrics.written_bins('sm_stored_bins', stored) -}}
{% else %}
{{ sqlmetrics.binning_steps(stored) -}}
{% endif %}
{% set message -%}
    'the binning of the score has the category "' || min(value) || '". Give one that has ranges.'
{%- endset %}
-- The bands, from 0 for the lowest scores
sm_score_bands AS (
    SELECT sm_feature, bin AS sm_bin,
        row_number() OVER (PARTITION BY sm_feature ORDER BY min(slot)) - 1 AS sm_band,
        count(*) OVER (PARTITION BY sm_feature) AS sm_bands,
        CASE WHEN count(lower) = count(*) THEN min(lower) END AS sm_lower,
        CASE WHEN count(upper) = count(*) THEN max(upper) END AS sm_upper
    FROM sm_stored_bins
    WHERE kind IN ('range', 'category')
    GROUP BY sm_feature, bin
    HAVING {{ sqlmetrics.unless("min(kind) = 'category'", message) }}
),
{% endmacro %}


{# The step `name`: `rows` with sm_bin (the stored number, also of a special code) and the columns of sm_score_bands,
   which are NULL for a score that is missing or a special code. #}
{% macro stored_bands(name, rows, stored) %}
-- Each row's stored bin
{{ name }}_placed AS {{ sqlmetrics.engine().inlined }}(
    SELECT r.*,
        {{ sqlmetrics.placed(stored, position=1, payload='bin', fallback='NULL', value='sm_score') }} AS sm_bin
    FROM {{ rows }} AS r{{ sqlmetrics.binning_join(stored) }}
),
-- Each row's band
{{ name }} AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ sqlmetrics.spell('small', 'b') }}r.*, sm_band, sm_bands, sm_lower, sm_upper
    FROM {{ name }}_placed AS r
    LEFT JOIN sm_score_bands AS b ON b.sm_bin = r.sm_bin
),
{% endmacro %}


{# score_bins() on a stored binning, in one read. A special code of the binning leaves its rows out. #}
{% macro stored_score_bins(name, rows, sample, score, binning, plan) %}
{% set scores = sqlmetrics.score_columns(score) %}
{% set stored, groups = sqlmetrics.score_binning(binning, sample, scores), sqlmetrics.leading(sample.groups) %}
{% if sqlmetrics.score_grades(sample, score) %}
    {{ sqlmetrics.refuse('each grade is a bin already, so a binning cannot apply. Leave it out.') }}
{% endif %}
{{ sqlmetrics.score_binning_steps(stored, binning, sample, scores) -}}
{{ sqlmetrics.stored_bands(name ~ '_bands', rows, stored) -}}
-- The rows that count, and their bands
{{ name }}_rows AS {{ sqlmetrics.engine().inlined }}(
    SELECT {{ groups }}sm_score,
        CASE WHEN sm_bad IS NOT NULL THEN sm_band END AS sm_band,
        {{ sqlmetrics.outcome_list(sample, 'sm_band IS NOT NULL') }}
    FROM {{ name }}_bands
),
{{ sqlmetrics.counted_bands(name ~ '_counts', name ~ '_rows', sample, plan) }}
-- The bands, numbered from the riskiest
{{ name }} AS (
    SELECT c.*,
        {{ sqlmetrics.band_number(sample, 'sm_bands', band='c.sm_band') }} AS bin,
        sm_lower AS lower,
        sm_upper AS upper
    FROM {{ name }}_counts AS c
    LEFT JOIN sm_score_bands AS b ON b.sm_band = c.sm_band
),
{% endmacro %}
