{# The step `name`: `pooled` with its edges, the typed rows and the added ones, numbered. #}
{% macro numbered_bins(name, pooled, sample, rules, fields, sums, merges) %}
{% set single, width = sqlmetrics.any_single(fields), rules.method == 'width' %}
{% set segments = rules.segments %}
{% set of_kind = ['sm_feature', 'kind'] + segments %}
{% set infinity = sqlmetrics.spell('infinity') %}
{% set constant = "kind = 'range' AND alone AND low = high" %}
{% set carried = sums + (['sm_merged'] if merges else []) %}
{% set zeros %}{% for column in carried %}, 0{% endfor %}{% endset %}
{% set ordered = [] %}
{% for feature in rules.features if sqlmetrics.category_order(sample, feature) %}
    {% do ordered.append(feature) %}
{% endfor %}
-- The highest value below each quantile
{{ name }}_{{ 'neighbours' if single else 'gaps' }} AS (
    SELECT b.*, sm_parts, sm_single,
        {{ sqlmetrics.lag('high') }} {{ sqlmetrics.over(['b.sm_feature', 'kind'] + segments, 'low') }} AS below,
        count(*) {{ sqlmetrics.over(['b.sm_feature', 'kind'] + segments) }} = 1 AS alone
    FROM {{ pooled }} AS b
    JOIN {{ name }}_plans AS p ON p.sm_feature = b.sm_feature
),
{% if single %}
-- A 32-bit float stands for the decimal that it prints as
{{ name }}_gaps AS (
    SELECT {{ sqlmetrics.leading(segments) }}sm_feature, kind, value, sm_parts, sm_single, alone,
        {{ carried | join(', ') }},
        {% for end in ['low', 'high', 'below'] + (['finite_low', 'finite_high'] if width else []) %}
        {{ sqlmetrics.as_printed(end) }} AS {{ end }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_neighbours
),
{% endif %}
-- Where each range starts, and what number any other row stands for. A number with one value is a category
{{ name }}_starts AS (
    SELECT {{ sqlmetrics.leading(segments) }}sm_feature,
        CASE WHEN {{ constant }} THEN 'category' ELSE kind END AS kind,
        CASE
            WHEN {{ constant }} THEN CASE
                WHEN abs(low) < 9e18 AND low = floor(low) THEN {{ sqlmetrics.text('CAST(low AS BIGINT)') }}
                ELSE {{ sqlmetrics.spell('float_text', sqlmetrics.text('low'), 'low') }}
            END
            ELSE value
        END AS value,
        CASE
            WHEN kind <> 'range' THEN coalesce(low, {{ sqlmetrics.spell('try_number', "nullif(lower(value), 'nan')") }})
            {% if width %}
            WHEN i = 1 THEN -{{ infinity }}
            ELSE {{ sqlmetrics.width_edge('finite_low', 'finite_high', 'i - 1', 'sm_parts') }}
            {% else %}
            WHEN below IS NULL THEN -{{ infinity }}
            ELSE {{ sqlmetrics.gap_edge('below', 'low', 'sm_single') }}
            {% endif %}
        END AS number,
        0 AS sm_added,
        {{ carried | join(', ') }}
    FROM {{ name }}_gaps
    {% if width %}
    CROSS JOIN {{ sqlmetrics.spell('series', rules.most) }} AS parts
    {% endif %}
    WHERE (kind <> 'range' OR sm_parts > 0)
        {% if width %}
        AND (i = 1 OR (kind = 'range' AND i <= sm_parts AND finite_low < finite_high))
        {% endif %}
    {% if rules.typed %}
    UNION ALL
    SELECT {{ sqlmetrics.leading(segments) }}sm_feature, kind,
        CASE WHEN kind = 'special' THEN value END,
        {% if single %}
        CASE WHEN kind = 'special' AND sm_single AND abs(number) BETWEEN 1e-37 AND 3e38
            THEN {{ sqlmetrics.spell('shortest', 'number') }} ELSE number
        END,
        {% else %}
        number,
        {% endif %}
        0{{ zeros }}
    FROM {{ name }}_typed
    {% if segments %}
    CROSS JOIN sm_segments
    {% endif %}
    WHERE number IS NOT NULL AND NOT sm_worded
    {% endif %}
    UNION ALL
    SELECT {{ sqlmetrics.leading(segments) }}sm_feature,
        CASE i WHEN 1 THEN 'missing' ELSE 'unseen' END,
        NULL, NULL, 1{{ zeros }}
    FROM {{ name }}_plans
    CROSS JOIN {{ sqlmetrics.spell('series', 2) }} AS spare
    {% if segments %}
    CROSS JOIN sm_segments
    {% endif %}
),
-- Each row once
{{ name }}_distinct AS (
    SELECT {{ sqlmetrics.leading(segments) }}s.sm_feature, feature, sm_type, kind, number,
        min(value) AS value,
        min(sm_added) AS sm_added,
        {{ sqlmetrics.summed(carried) }}
    FROM {{ name }}_starts AS s
    JOIN {{ name }}_plans AS p ON p.sm_feature = s.sm_feature
    GROUP BY {{ sqlmetrics.leading(segments) }}s.sm_feature, feature, sm_type, kind, number,
        CASE WHEN sm_worded THEN value END
),
-- The fitted binning, and a row for missing and for unseen values where it has none
{{ name }} AS {{ sqlmetrics.engine().once }}(
    SELECT {{ sqlmetrics.leading(segments) }}sm_feature, kind, value,
        sm_type AS type,
        sm_added,
        0 AS sm_by_meaning,
        {{ carried | join(', ') }},
        CASE WHEN kind = 'range' THEN nullif(number, -{{ infinity }}) END AS lower,
        CASE WHEN kind = 'range' THEN {{ sqlmetrics.lead('number') }} {{ sqlmetrics.over(of_kind, 'number') }}
        END AS upper,
        row_number() OVER (
            {{ sqlmetrics.partition_by(['sm_feature'] + segments) }}
            ORDER BY {{ sqlmetrics.kind_order(['range', 'category', 'other', 'special', 'missing', 'unseen']) }},
                {% if ordered %}
                CASE feature
                    {% for feature in ordered %}
                    WHEN {{ sqlmetrics.literal(sqlmetrics.column_name(feature)) }}
                        THEN {{ sqlmetrics.sort_key(sample, feature, 'value') }}
                    {% endfor %}
                END,
                {% endif %}
                number NULLS LAST,
                {{ sqlmetrics.spell('binary_order', 'value') }}
        ) AS bin,
        {{ sqlmetrics.slot_number("CASE WHEN kind = 'range' THEN number END", segments) }} AS slot
    FROM {{ name }}_distinct
),
{% endmacro %}
