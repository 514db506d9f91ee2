import pytest
from support import case_type, cli, event

ORDINARY = case_type("ordinary")


def with_rule(site, when, staff=None, patients=None, **sections):
    tables = {"staff": staff, "patients": patients}
    directory = {
        name: site.write(f"{name}.csv", rows).name for name, rows in tables.items() if rows
    }
    return site.configure(
        [case_type("match", when=when), ORDINARY], directory=directory, **sections
    )


def test_an_event_has_the_first_type_that_it_names_or_whose_rule_holds(site):
    types = [
        case_type("a"),
        case_type("b", when="event.break_glass"),
        case_type("it's c"),
        ORDINARY,
    ]
    site.configure([kind | {"minimum": "all"} for kind in types])
    events = [
        event(user="names a", type="A", break_glass=True),
        event(user="rule before name", type="it's c", break_glass=True),
        event(user="names c", type="it's c"),
        event(user="unknown", type="mystery"),
        event(user="several", type="it's c"),
        event(user="several", break_glass=True),
        event(user="several"),
    ]
    assert "1 events name a type that is not configured" in site.run_replay(events).stderr
    assert {i["user"]: (i["type"], i["event_count"]) for i in site.export("inspections")} == {
        "names a": ("a", 1),
        "rule before name": ("b", 1),
        "names c": ("it's c", 1),
        "unknown": ("ordinary", 1),
        "several": ("b", 3),
    }


@pytest.mark.parametrize(
    "when",
    [
        "patient.vip",
        "coalesce(patient.vip, false)",
        "patient.vip = true AND NOT staff.surname = ''  -- a comment",
        "lower(staff.surname) = lower(patient.surname)",
        "patient.age < 18",
        "patient.age BETWEEN 1 AND 9.5",
        "patient.zip = '02139'",
        "event.attributes['ward'] = '4W'",
        "event.attributes['Ward'] = '4W'",
        "event.attributes.ward IS NOT NULL",
        "hour(event.time) < 6",
        "event.patient = '01' AND action = 'print'",
    ],
)
def test_rules_see_the_event_and_the_directory(site, when):
    patients = ["ID;Surname;VIP;Age;Zip", "01;OKAFOR;Y;7;02139", "1;Lind;no;70;2139"]
    with_rule(site, when, ["id,surname", "u1,Okafor"], patients, cycle={"timezone": "Asia/Tokyo"})
    first = event(patient="01", time="2026-03-02 03:00", action="print", attributes={"ward": "4W"})
    others = [event(patient=patient, time="2026-03-02 12:00") for patient in ("1", "stranger")]
    assert site.replay([first, *others])["rule_errors"] == 0
    assert site.cases() == [{"match": 1, "ordinary": 2}]
    assert site.export("inspections")[0]["patient"] == "01"


def test_a_rule_that_fails_on_an_event_is_no_match_and_is_reported(site):
    with_rule(site, "CAST(event.attributes['n'] AS INTEGER) > 3")
    events = [event(user=f"u{n}", attributes={"n": n}) for n in ("5", "secret", "1", None)]
    log = site.run_replay(events).stderr
    assert "the rule of type match failed on 1 events" in log
    assert "secret" not in log
    assert site.cases() == [{"match": 1, "ordinary": 3}]


@pytest.mark.parametrize(
    ("when", "complaint"),
    [
        ("patient.vpi", "patient has no column vpi; did you mean vip?"),
        ("event.workstation = 'x'", "event.attributes['workstation']"),
        ("staff.surname = 'x'", "directory.staff is not set"),
        ("patient.vip AND", "not valid SQL"),
        ("true; DROP TABLE x", "not valid SQL"),
        ("true; SELECT 1", "one condition"),
        ("true FROM 'file.csv'", "one condition"),
        ("nosuch(1)", "nosuch"),
        ("count(*) > 1", "aggregate"),
        ("random() < 0.5", "cannot use random"),
        ("event.time > now()", "cannot use now"),
        ("event.time > current_date", "cannot use current_date"),
        ("EXISTS (SELECT 1 FROM read_text('key'))", "cannot use a subquery"),
        ("patient.vip + 1 > 2", "CAST"),
    ],
)
def test_an_unusable_rule_is_a_configuration_mistake(site, when, complaint):
    with_rule(site, when, patients=["id,vip"])
    log = cli("check-config", "--config", site.config, exit_code=2).stderr
    assert "types[0].when (match)" in log
    assert complaint.lower() in log.lower()


def test_a_rule_sees_the_row_that_held_at_the_time(site):
    staff = [
        "id,ward,valid_from,valid_to",
        "u1,east,2026-03-03,",
        "u1,west,2026-03-04,2026-03-05",
        "u1,west,2026-03-04,2026-03-05",
        "u1,west,2026-03-07 13:00,9999-12-31",
    ]
    with_rule(site, "staff.ward = 'east'", staff)
    site.replay([event(day) for day in range(2, 9)])
    assert [day for day, cases in enumerate(site.cases(), 2) if cases == {"match": 1}] == [3, 6, 7]
    assert {inspection["event_count"] for inspection in site.export("inspections")} == {1}


def test_of_repeated_undated_rows_the_last_holds(site):
    with_rule(site, "patient.vip", patients=["id,vip", "p1,no", "p1,yes"])
    site.replay([event()])
    assert [(i["type"], i["event_count"]) for i in site.export("inspections")] == [("match", 1)]


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (["name", "x"], "no header with the columns id"),
        (["id,ward", "u1,a", "u2,b,c"], "line 3: 3 cells"),
        (["id,valid_from", "u1,", "u2,soon"], "line 3: valid_from"),
    ],
)
def test_a_fault_in_the_directory_names_its_line(site, rows, complaint):
    with_rule(site, "true", rows)
    assert complaint in cli("check-config", "--config", site.config, exit_code=2).stderr
