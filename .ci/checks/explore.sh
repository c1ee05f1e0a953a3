#!/usr/bin/env bash
# One command on real files, with the official Inspector as the client. The tests named `real_data`
# do the same on the database servers.
# shellcheck source=.ci/lib.sh
source "$(dirname "$0")/../lib.sh"

mkdir "$SCRATCH/data"
cp "$SHARED"/data/chinook/*.{sqlite,parquet} "$SHARED"/data/office/*.{csv,xlsx} "$SCRATCH/data"
cd "$SCRATCH/data"
before=$(sha256sum ./*)

# inspect TARGET ERA TOOL ARGUMENTS
inspect() {
  mcp-inspector --cli "$DOORKEEP" serve "$1" -- --protocol-era "$2" --format json \
    --method tools/call --tool-name "$3" --tool-args-json "$4"
}

# rows TARGET SQL
rows() {
  "$DOORKEEP" call "$1" db_query "sql=$2" 2>>"$SCRATCH/call.log" | jq -c .rows
}

for era in legacy modern; do
  schema=$(inspect Chinook_Sqlite.sqlite "$era" db_schema '{}' | jq -r '.result.content[0].text')
  expect "Chinook's tables, $era" 12 "$(wc -l <<<"$schema")"
  sql="select Name, count(*) from Artist join Album using (ArtistId) group by 1 order by 2 desc limit 1"
  expect "a join, $era" '[["Iron Maiden",21]]' \
    "$(inspect Chinook_Sqlite.sqlite "$era" db_query "{\"sql\": \"$sql\"}" | jq -c .result.structuredContent.rows)"
  sql="select county, ship_date from ne_1033_data join (select max(total_cost) as most from ne_1033_data) on total_cost = most order by 1 limit 1"
  expect "a join in a workbook, $era" '[["LANCASTER","2013-09-16"]]' \
    "$(inspect ne_1033_data.xlsx "$era" db_query "{\"sql\": \"$sql\"}" | jq -c .result.structuredContent.rows)"
done

# The right figures are from Python's csv module, and from openpyxl.
while IFS='|' read -r file columns expected; do
  expect "$file" "$expected" "$(rows "$file" "select count(*), $columns from \"${file%.*}\"")"
done <<'CASES'
Datagov_FY10_EDU_recp_by_State.csv|sum(TOTAL)|[[53,800074]]
FY09_EDU_Recipients_by_State.csv|min(Code), sum(TOTAL)|[[52,"01",506914]]
ne_1033_data.xlsx|sum(quantity)|[[1036,2915]]
utf-16le_encoded.csv|sum(Part_II_patients)|[[327,27872]]
weird_head_padding.csv|max("1993" = '1.613')|[[60,1]]
CASES
for file in Invoice.*.parquet; do
  expect "$file" "$(rows Chinook_Sqlite.sqlite 'select count(*), round(sum(Total), 2), max(InvoiceDate) from Invoice')" \
    "$(rows "$file" "select count(*), round(sum(Total), 2), max(InvoiceDate) from \"${file%.parquet}\"")"
done
expect "the files and their folder are as they were" "$before" "$(sha256sum ./*)"
