{# Sums of weights carry rounding, which depends on the order of the rows. These margins keep it out of decisions. #}

{# Two shares or rates this close are equal. #}
{% macro tie_margin() -%}
    1e-12
{%- endmacro %}


{# Two sizes in observations, or two places among quantiles, this close are equal. #}
{% macro size_margin() -%}
    1e-9
{%- endmacro %}


{# The most that rounding leaves in a part of `total` that is found by taking the rest away. #}
{% macro rounding_of(total) -%}
    {{ total }} * 1e-13
{%- endmacro %}
