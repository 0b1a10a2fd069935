import csv
from pathlib import Path

import jinja2

loader = jinja2.ChoiceLoader([jinja2.FileSystemLoader("."), jinja2.DictLoader({"page": "<ul>{% block body %}{% endblock %}</ul>"})])
environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
with open("orders.csv", encoding="utf-8") as file:
    page = environment.get_template("orders.html.j2").render(orders=csv.DictReader(file))
Path("orders.html").write_text(page, encoding="utf-8")
for broken in ["{{ missing.name }}", "{% if %}"]:
    try:
        environment.from_string(broken).render()
    except jinja2.TemplateError as error:
        print(type(error).__name__, error.message)
