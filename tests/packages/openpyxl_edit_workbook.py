import csv
import datetime

from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font, PatternFill

book = Workbook()
with open("orders.csv", encoding="utf-8") as file:
    for order in list(csv.DictReader(file)) * 20:
        book.active.append([order["name"], int(order["quantity"]), float(order["price"]), datetime.date(2024, 3, 1)])
book.save("orders.xlsx")

book = load_workbook("orders.xlsx")
sheet = book.active
sheet.insert_rows(1)
for column, title in enumerate(["Name", "Quantity", "Price", "Placed", "Total"], 1):
    cell = sheet.cell(1, column, title)
    cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="DDEEFF")
for row in range(2, sheet.max_row + 1):
    sheet[f"E{row}"] = f"=B{row}*C{row}"
sheet.freeze_panes, sheet.column_dimensions["A"].width = "A2", 24
book.create_sheet("Notes").merge_cells("A1:C1")
book.save("orders.xlsx")
print(*load_workbook("orders.xlsx", read_only=True).active.iter_rows(max_row=4, values_only=True), sep="\n")
