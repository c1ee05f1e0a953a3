//! CSV, TSV, xlsx and Parquet files as tables.

use std::{io::Write, sync::Arc};

use parquet::{
    data_type::{ByteArrayType, Int32Type},
    file::writer::SerializedFileWriter,
    schema::parser::parse_message_type,
};
use serde_json::{Value, json};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::harness::{Folder, eventually, text};

const TOOL: (&str, &str) =
    ("tools/db.tool.yaml", "description: Files.\nsource: db\nexplore: {tables: all}");

fn folder(files: &str) -> Folder {
    Folder::new(&[("doorkeep.yaml", &format!("sources: {{db: {{files: {files}}}}}")), TOOL])
}

/// The names of a table's columns, and then its rows.
async fn table(folder: &Folder, target: &str, name: &str) -> Value {
    let run = folder
        .run(&["call", target, "db_query", &format!("sql=select * from \"{name}\"")], &[])
        .await;
    let result = run.ends(0, &[]).printed_json();
    [&result["columns"]].into_iter().chain(result["rows"].as_array().unwrap()).cloned().collect()
}

#[tokio::test]
async fn a_file_as_people_save_it_gives_the_table_of_a_clean_one() {
    let clean = "code,Town name,people\n01,Åre,\"19,582\"\n02,\"Bo, Jr\",7\n";
    let utf16: Vec<_> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.trim_end().to_owned(),
        clean.replace('\n', "\n\n"),
        clean.replace('\n', ",,\n,,,,\n"),
        format!(
            "Towns of the north\nAs of: today\n\n{clean}\nSource: the census\n* Rounded, in some cases.\n"
        ),
        format!("Towns,,\n,,\n{clean},,\nNote: some are rounded,,\n"),
        format!("sep=,\n{clean}"),
        ",code,Town name,people\n,01,Åre,19582\n,02,\"Bo, Jr\",7\n".to_owned(),
        "code;Town name;people\n01;Åre;19582\n02;Bo, Jr;7\n".to_owned(),
        "code\tTown name\tpeople\n01\tÅre\t19,582\n02\tBo, Jr\t7\n".to_owned(),
        "code | Town name | people\n01 | Åre | 19582\n02 | Bo, Jr | 7\n".to_owned(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let folder = Folder::new(&[]);
        folder.write("Towns.CSV", &bytes);
        let expected =
            json!([["code", "Town name", "people"], ["01", "Åre", 19582], ["02", "Bo, Jr", 7]]);
        assert_eq!(
            table(&folder, "Towns.CSV", "towns").await,
            expected,
            "{}",
            String::from_utf8_lossy(&bytes)
        );
        assert_eq!(folder.path().join(".tmp").read_dir().unwrap().count(), 0);
    }
}

#[tokio::test]
async fn odd_headers_and_rows_lose_nothing() {
    for (csv, expected) in [
        (
            "a,a,,A,a_2\n1,2,3,4,5\n",
            json!([["a", "a_3", "column_3", "A_4", "a_2"], [1, 2, 3, 4, 5]]),
        ),
        (
            "a,b\n1\n2,3,4\n5,6\n",
            json!([["a", "b", "column_3"], [1, null, null], [2, 3, 4], [5, 6, null]]),
        ),
        ("name\nAda Lovelace\nBo\n", json!([["name"], ["Ada Lovelace"], ["Bo"]])),
        ("id,a,b\n#1,2,3\n#2,4\n", json!([["id", "a", "b"], ["#1", 2, 3], ["#2", 4, null]])),
        ("a,b\n", json!([["a", "b"]])),
        (
            "\"x\"\"; drop\",n\n\"two\nlines\",NA\nNA,1.5\n",
            json!([["x\"; drop", "n"], ["two\nlines", null], ["NA", 1.5]]),
        ),
        (
            "id,day\n12345678901234567890,31/01/2025\n1,03/04/2025\n",
            json!([["id", "day"], ["12345678901234567890", "2025-01-31"], ["1", "2025-04-03"]]),
        ),
    ] {
        assert_eq!(table(&Folder::new(&[("t.csv", csv)]), "t.csv", "t").await, expected, "{csv}");
    }
}

#[tokio::test]
async fn what_could_be_read_two_ways_stays_text_until_a_setting_decides() {
    for (settings, row) in [
        ("", json!(["1.613", "03/04/2025"])),
        ("decimal: ',', dates: dmy", json!([1613, "2025-04-03"])),
        ("decimal: '.', dates: mdy", json!([1.613, "2025-03-04"])),
    ] {
        let folder = folder(&format!("{{path: t.csv, {settings}}}"));
        folder.write("t.csv", "n;day\n1.613;03/04/2025\n");
        assert_eq!(table(&folder, ".", "t").await[1], row);
        let advice: &[&str] =
            if settings.is_empty() { &["decimal:", "dates: dmy"] } else { &["0 warnings"] };
        folder.run(&["check"], &[]).await.ends(0, advice);
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_read_names_the_cause_and_the_setting() {
    let latin = b"town,n\n\xc5re,1\n";
    for (name, bytes, cause) in [
        ("t.csv", &latin[..], "`encoding`"),
        ("t.csv", b"t\0,\0n\0\n\0", "`encoding`"),
        ("t.csv", b"a,b\n1,\"open\n2,3\n", "Row 2 opens a quote"),
        ("t.xlsx", b"a,b\n", "Cannot read the workbook"),
        ("t.parquet", b"PAR1 and no more", "Cannot read the Parquet file"),
    ] {
        let folder = Folder::new(&[]);
        folder.write(name, bytes);
        folder.run(&["serve", name], &[]).await.ends(2, &[name, cause]);
    }
    let folder = folder("{path: t.csv, encoding: windows-1252}");
    folder.write("t.csv", latin);
    assert_eq!(table(&folder, ".", "t").await[1], json!(["Åre", 1]));
}

#[tokio::test]
async fn files_are_loaded_again_when_they_change_and_a_broken_one_loses_nothing() {
    let folder = folder("'exports/*'");
    folder.write(
        "tools/total.tool.yaml",
        "description: Sum.\nsource: db\nsql: select sum(n) as n from a",
    );
    folder.write("exports/a.csv", "id,n\n1,1\n");
    folder.write("exports/~$a.xlsx", "a lock");
    let mut server = folder.stdio(&[]);
    assert_eq!(
        server.call("total", json!({})).await["structuredContent"]["rows"],
        json!([{"n": 1}])
    );

    folder.write("exports/a.csv", "id,n\n1,2\n");
    folder.write("exports/b.tsv", "id\tword\n1\tnew\n");
    let join = json!({"sql": "select n, word from a join b using (id)"});
    eventually("both files", async || {
        (server.call("db_query", join.clone()).await["structuredContent"]["rows"]
            == json!([[2, "new"]]))
        .then_some(())
    })
    .await;

    folder.write("exports/a.csv", "id,n\n1,\"3\n");
    assert_eq!(
        server.call("total", json!({})).await["structuredContent"]["rows"],
        json!([{"n": 2}])
    );
    server.process.logged("never closed").await;
    assert_eq!(folder.path().join("exports").read_dir().unwrap().count(), 3);
}

/// Each sheet is a name and its rows, as XML. The style 1 is a date.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: &str| {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let (mut listed, mut links) = (String::new(), String::new());
    let kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    for (index, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="{name}" sheetId="{index}" r:id="r{index}"/>"#);
        links += &format!(
            r#"<Relationship Id="r{index}" Type="{kinds}/worksheet" Target="worksheets/sheet{index}.xml"/>"#
        );
        add(
            &format!("xl/worksheets/sheet{index}.xml"),
            &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        );
    }
    add(
        "_rels/.rels",
        &format!(
            r#"<Relationships><Relationship Id="r" Type="{kinds}/officeDocument" Target="xl/workbook.xml"/></Relationships>"#
        ),
    );
    add(
        "xl/workbook.xml",
        &format!(r#"<workbook xmlns:r="{kinds}"><sheets>{listed}</sheets></workbook>"#),
    );
    add("xl/_rels/workbook.xml.rels", &format!("<Relationships>{links}</Relationships>"));
    add(
        "xl/styles.xml",
        r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#,
    );
    zip.finish().unwrap().into_inner()
}

#[tokio::test]
async fn each_sheet_of_a_workbook_is_a_table() {
    let word =
        |at: &str, text: &str| format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#);
    let sales = format!(
        r#"<row r="1">{}</row><row r="3">{}{}{}</row><row r="4"><c r="B4" s="1"><v>45688</v></c><c r="C4"><v>2.0</v></c>{}</row>"#,
        word("A1", "Sales in January"),
        word("B3", "day"),
        word("C3", "count"),
        word("D3", "code"),
        word("D4", "007")
    );
    let notes = format!(
        r#"<row r="1">{}</row><row r="2">{}</row>"#,
        word("A1", "note"),
        word("A2", "None")
    );
    let expected = json!([["day", "count", "code"], ["2025-01-31", 2, "007"]]);
    let folder = Folder::new(&[]);
    folder.write("one.xlsx", workbook(&[("Sales", &sales), ("Empty", "")]));
    assert_eq!(table(&folder, "one.xlsx", "one").await, expected);
    folder.write("two.xlsx", workbook(&[("Sales", &sales), ("My notes", &notes)]));
    assert_eq!(table(&folder, "two.xlsx", "two_Sales").await, expected);
    let schema = folder.serve(&["two.xlsx"], &[]).call("db_schema", json!({})).await;
    assert!(text(&schema).ends_with("\"two_My notes\"(note text)"), "{schema}");
}

#[tokio::test]
async fn a_workbook_that_unpacks_to_gigabytes_is_refused_unread() {
    let mut bytes = workbook(&[("Sheet", "")]);
    // The size of the first part, where the archive's directory gives it.
    let entry = bytes.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    bytes[entry + 24..entry + 28].copy_from_slice(&(3_u32 << 30).to_le_bytes());
    let folder = Folder::new(&[]);
    folder.write("big.xlsx", bytes);
    folder.run(&["serve", "big.xlsx"], &[]).await.ends(2, &["more than 1 GiB"]);
}

#[tokio::test]
async fn a_parquet_file_keeps_its_types() {
    let schema = "message t { required int32 day (DATE); required int32 price (DECIMAL(5, 2)); optional binary code (UTF8); }";
    let mut file = SerializedFileWriter::new(
        Vec::new(),
        Arc::new(parse_message_type(schema).unwrap()),
        Arc::default(),
    )
    .unwrap();
    let mut group = file.next_row_group().unwrap();
    for values in [[20119, 0], [1050, -1]] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<Int32Type>().write_batch(&values, None, None).unwrap();
        column.close().unwrap();
    }
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<ByteArrayType>().write_batch(&["12".into()], Some(&[1, 0]), None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let folder = Folder::new(&[]);
    folder.write("t.parquet", file.into_inner().unwrap());
    let expected =
        json!([["day", "price", "code"], ["2025-01-31", 10.5, "12"], ["1970-01-01", -0.01, null]]);
    assert_eq!(table(&folder, "t.parquet", "t").await, expected);
}

#[tokio::test]
async fn init_makes_a_folder_of_files_whatever_their_names() {
    let folder = Folder::new(&[
        ("my data/a: b.csv", "Contact,\"#, ${x}\",true\nann@example.org,1,2\n"),
        ("my data/c.tsv", "n\n1\n"),
    ]);
    folder
        .run(&["init", "new", "--from", "my data"], &[])
        .await
        .ends(0, &["masked Contact: email"]);
    assert_eq!(
        table(&folder, "new", "a: b").await,
        json!([["Contact", "#, ${x}", "true_"], ["a***@example.org", 1, 2]])
    );
    folder.write(
        "new/tools/w.tool.yaml",
        "description: W.\nsource: db\nwrites: true\nsql: delete from c",
    );
    folder.run(&["check", "new"], &[]).await.ends(1, &["read-only"]);
}
