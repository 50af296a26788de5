{# What a feature says about the outcome within bands, pooled over them as in the Mantel-Haenszel test.

   A bin's evidence z is its excess of bads, summed over the bands, in standard errors. M is the covariance of the z
   for a useless feature. The step `name` has a row for each group, feature and slot of the bin_counts() in `counts`,
   whose last group is sm_band. It has the `summed` columns added over the bands, the `kept` ones as they are, and terms
   that add up over a feature to: evidence (z'z), curvature (z'Mz), trace (of M) and squares (the trace of M²). #}
{% macro pooled_evidence(name, counts, sample, summed, kept) %}
{% set feature = ['sm_feature'] + sample.groups %}
{% set slot = sqlmetrics.over(['sm_feature', 'slot'] + sample.groups) %}
{% set partner = sqlmetrics.over(['sm_feature', 'sm_band', 'i'] + sample.groups) %}
-- The effective numbers of bads and goods in each band that has both
{{ name }}_sizes AS (
    SELECT *,
        CASE WHEN all_bads > 0 AND all_goods > 0
            THEN {{ sqlmetrics.effective_size(sample, 'all_bads') }} END AS bad_size,
        {{ sqlmetrics.effective_size(sample, 'all_goods') }} AS good_size,
        {{ sqlmetrics.ratio('bads', 'all_bads') }} AS bad_share,
        {{ sqlmetrics.ratio('goods', 'all_goods') }} AS good_share,
        max(slot) {{ sqlmetrics.over(['sm_feature'] + sample.groups) }} AS slots
    FROM {{ counts }}
),
-- Each band's information and hypergeometric variance, and each bin's share of the band
{{ name }}_bands AS (
    SELECT *,
        bad_size * good_size / (bad_size + good_size) AS pooled_information,
        bad_size * good_size / greatest(bad_size + good_size - 1, (bad_size + good_size) / 2) AS spread,
        (bad_size * bad_share + good_size * good_share) / (bad_size + good_size) AS share
    FROM {{ name }}_sizes
),
-- Each bin's evidence over all bands, and its loading on each
{{ name }}_loadings AS (
    SELECT *,
        sum(pooled_information * (bad_share - good_share)) {{ slot }}
            / nullif(sqrt(sum(spread * share) {{ slot }}), 0) AS z,
        share * sqrt(spread / nullif(sum(spread * share) {{ slot }}, 0)) AS loading
    FROM {{ name }}_bands
),
-- Each bin beside every bin i of its band
{{ name }}_partners AS (
    SELECT l.*, i,
        max(CASE WHEN slot = i THEN z END) {{ partner }} AS other_z,
        max(CASE WHEN slot = i THEN loading END) {{ partner }} AS other_loading
    FROM {{ name }}_loadings AS l
    {{ sqlmetrics.spell('count_to', 'slots') }}
),
-- The covariance m of each two bins' evidence
{{ name }}_covariances AS (
    SELECT {{ sqlmetrics.leading(feature) }}slot, i,
        max(z) AS z,
        max(other_z) AS other_z,
        CASE WHEN slot = i THEN 1 ELSE 0 END - sum(loading * other_loading) AS m,
        {% for column in summed %}
        sum({{ column }}) AS {{ column }},
        {% endfor %}
        sum(pooled_information) AS pooled_information{{ ',' if kept }}
        {% for column in kept %}
        max({{ column }}) AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_partners{{ sqlmetrics.group_by(feature + ['slot', 'i']) }}
),
-- Each bin's terms. The other columns are alike in all its rows, but for rounding
{{ name }} AS (
    SELECT {{ sqlmetrics.leading(feature) }}slot,
        max(z * z) AS evidence,
        sum(z * m * other_z) AS curvature,
        sum(CASE WHEN slot = i THEN m END) AS trace,
        sum(m * m) AS squares,
        {% for column in summed + ['pooled_information'] + kept %}
        max({{ column }}) AS {{ column }}{{ ',' if not loop.last }}
        {% endfor %}
    FROM {{ name }}_covariances{{ sqlmetrics.group_by(feature + ['slot']) }}
),
{% endmacro %}


{# From a feature's sums of those terms. z'z follows a multiple of chi-square, which Satterthwaite's rule gives with its
   degrees of freedom. `explained` is the gain of the best multiple of z as an effect: like the Mantel-Haenszel
   statistic it allows for the part of the feature that the bands already hold, and for two bins it is that
   statistic. #}
{% macro pooled_figures() %}
    {% set varies %}trace > {{ sqlmetrics.size_margin() }}{% endset %}
    {% set explained -%}
        CASE WHEN {{ varies }} THEN coalesce(evidence * evidence / nullif(curvature, 0), 0) ELSE 0 END
    {%- endset %}
    {% set freedom %}CASE WHEN {{ varies }} THEN trace * trace / squares ELSE 0 END{% endset %}
    {% set chi_square -%}
        CASE WHEN {{ varies }} THEN evidence * trace / squares WHEN pooled_information > 0 THEN 0 END
    {%- endset %}
    {{ return({'explained': explained, 'freedom': freedom, 'chi_square': chi_square}) }}
{% endmacro %}
