{# The arguments of create_load that a model's config asks for. #}

{% macro model_options() %}
  {% set lists = ['key', 'ignore_columns', 'keep_columns', 'assume_immutable'] %}
  {% set names = lists + [
      'on_missing', 'on_change', 'version_column', 'history', 'open_end', 'column_names',
      'stamp_column', 'hash_column', 'on_bad_row', 'max_inserts', 'max_updates', 'max_deletes',
      'max_rejects', 'watermark_column', 'overlap', 'window_column', 'lookback', 'frozen_where',
      'bind', 'target_lag', 'on_commit', 'settings'] %}

  {# dbt replaces views and tables by renaming new ones into place. #}
  {% set options = {'bind': 'name'} %}
  {# dbt has a lookback of its own, which is 1 unless it is given. #}
  {% for name in names if model.config.get(name) is not none
                          and (name, model.config[name]) != ('lookback', 1) %}
    {% do options.update({name: model.config[name]}) %}
  {% endfor %}

  {% set nested = (model.config.get('meta') or {}).get('incremental_load') or {} %}
  {% if nested is not mapping %}
    {% do exceptions.raise_compiler_error(
        "meta.incremental_load must be a dictionary, such as {'history': 'table'}, not: " ~ nested) %}
  {% endif %}
  {% for name, value in nested.items() if value is not none %}
    {% if name not in names %}
      {% do exceptions.raise_compiler_error('Unknown option in meta.incremental_load: ' ~ name
          ~ '. Valid ones are ' ~ names | join(', ') ~ '.') %}
    {% endif %}
    {% do options.update({name: value}) %}
  {% endfor %}

  {% if config.get('unique_key') %}
    {% if 'key' in options %}
      {% do exceptions.raise_compiler_error('Give either unique_key or key, which mean the same.') %}
    {% endif %}
    {% do options.update({'key': config.get('unique_key')}) %}
  {% endif %}

  {% for name in lists if options.get(name) is string %}
    {% do options.update({name: incremental_load.as_list(options[name])}) %}
  {% endfor %}
  {% for name in ['lookback', 'target_lag'] if options.get(name) is number %}
    {% do exceptions.raise_compiler_error(
        name ~ " needs a unit, as in '" ~ options[name] ~ " minutes'.") %}
  {% endfor %}
  {% if options.get('on_commit') | string | lower not in ['none', 'false'] %}
    {% do incremental_load.require_lasting_parents(model) %}
  {% endif %}
  {{ return(options) }}
{% endmacro %}


{# While dbt has dropped a view, on_commit would make every write to the tables under it fail. #}
{% macro require_lasting_parents(node) %}
  {% for id in node.depends_on.nodes if id in graph.nodes %}
    {% set parent = graph.nodes[id] %}
    {% if parent.config.materialized == 'ephemeral' %}
      {% do incremental_load.require_lasting_parents(parent) %}
    {% elif parent.config.materialized in ['view', 'materialized_view'] %}
      {% do exceptions.raise_compiler_error('on_commit cannot be used over the view ' ~ parent.name
          ~ ', which dbt drops at times. Make that model ephemeral, or use target_lag.') %}
    {% endif %}
  {% endfor %}
{% endmacro %}


{# 'a, b' and '{a,b}' are two names. The commas in a function's signature part nothing. #}
{% macro as_list(text) %}
  {% set items = modules.re.findall('(?:"[^"]*"|[(][^)]*[)]|[^,])+', text.strip().strip('{}')) %}
  {{ return(items | map('trim') | list) }}
{% endmacro %}


{# The extension ignores the case of an option's value. #}
{% macro option_word(options, name) %}
  {{ return(options.get(name, '') | string | lower) }}
{% endmacro %}


{% macro literal(value) %}
  {% if value is boolean or value is number %}
    {{ return(value | string | lower) }}
  {% elif value is mapping %}
    {{ return(incremental_load.literal(tojson(value))) }}
  {% elif value is sequence and value is not string %}
    {% set items = [] %}
    {% for item in value %}
      {% do items.append(incremental_load.literal(item | string)) %}
    {% endfor %}
    {{ return('array[' ~ items | join(', ') ~ ']::text[]') }}
  {% endif %}
  {{ return("E'" ~ (value | string).replace('\\', '\\\\').replace("'", "''") ~ "'") }}
{% endmacro %}


{% macro name_literal(relation) %}
  {{ return(incremental_load.literal(relation.include(database=false) | string)) }}
{% endmacro %}
