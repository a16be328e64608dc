import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eyes import save
from irisdex.core.errors import InvalidManifest
from irisdex.manifest import read_entries


def read(tmp_path, text, labelled=True):
    manifest = save(tmp_path / "list.csv", text if isinstance(text, bytes) else text.encode())
    return read_entries(manifest, labelled=labelled)


@pytest.mark.parametrize(
    "text",
    [
        "path,subject,eye\na/1.jpg,007,left\nb.jpg,Zoë,\n",
        "\ufeffpath,subject,eye\r\na/1.jpg,007,left\r\nb.jpg,Zoë,unknown",
        "path,subject,eye\ra/1.jpg,007,left\rb.jpg,Zoë\r",
        "Path;Subject;Eye\na/1.jpg;007;Left\nb.jpg;Zoë;UNKNOWN\n",
        "sep=;\npath;subject;eye\na/1.jpg;007;L\nb.jpg;Zoë;\n",
        "eye\tnote\tsubject\tpath\nleft\tx, y, z, w, v\t007\ta/1.jpg\n\t\tZoë\tb.jpg\n",
        'Image paths, March\n\n,,\n path , subject , eye \n\n a/1.jpg , "007", left\n,,\nb.jpg,Zoë,,,\n\n',
        "path|subject|eye\na\\1.jpg|007|left\npath|subject|eye\nb.jpg|Zoë|\n",
    ],
)
def test_a_manifest_as_people_save_it(tmp_path, text):
    assert [(e.path, e.subject, e.side, e.fault) for e in read(tmp_path, text)] == [
        (tmp_path / "a/1.jpg", "007", "left", ""),
        (tmp_path / "b.jpg", "Zoë", "unknown", ""),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("file,subject\na.jpg,x\n", "'path' column"),
        ("path,eye\na.jpg,left\n", "no 'subject' column"),
        ("path,subject,Subject\na.jpg,x,y\n", "'subject' twice"),
        ("path,subject\n", "no images"),
        ('path,subject\na.jpg,"x\nb.jpg,y\n', "not a valid CSV"),
        ("path,subject\na.jpg,Zoë\n".encode("cp1252"), "UTF-8"),
    ],
)
def test_an_unreadable_manifest_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InvalidManifest, match=cause):
        read(tmp_path, text)


def test_a_bad_row_is_a_fault_of_that_row_alone(tmp_path):
    text = "path,subject,eye\n,x,\na.jpg,,\na.jpg,x,both\na.jpg,Doe,Jo,left\n/b.jpg,x,right\n"
    *faults, good = read(tmp_path, text)
    causes = ["line 2 has no path", "line 3 has no subject", "line 4 has the eye 'both'", "line 5 has more cells"]
    assert all(cause in entry.fault for cause, entry in zip(causes, faults, strict=True))
    assert (good.fault, str(good.path)) == ("", "/b.jpg")
    assert [bool(entry.fault) for entry in read(tmp_path, text, labelled=False)] == [True, False, False, True, False]


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).filter(lambda s: s == s.strip()), min_size=1
    ),
    st.sampled_from(",;\t|"),
)
def test_any_subject_comes_back_as_written(tmp_path_factory, subjects, separator):
    manifest = tmp_path_factory.mktemp("list") / "list.csv"
    with manifest.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("path", "subject"), *(("a.jpg", s) for s in subjects)])
    assert [entry.subject for entry in read_entries(manifest, labelled=True)] == subjects


def test_a_folder_has_a_subfolder_for_each_subject(tmp_path):
    for name in (
        "ada/1.JPG",
        "ada/L/2.png",
        "ada/Thumbs.db",
        "ada/._1.JPG",
        "left/1.bmp",
        "ben/day 1/Right/1.tif",
        "x.jpg",
    ):
        save(tmp_path / name, b"")
    (tmp_path / "ada/loop").symlink_to(tmp_path)
    assert [(e.subject, e.side, bool(e.fault)) for e in read_entries(tmp_path, labelled=True)] == [
        ("ada", "unknown", False),
        ("ada", "left", False),
        ("ben", "right", False),
        ("left", "unknown", False),
        ("", "unknown", True),
    ]
    assert not any(entry.fault for entry in read_entries(tmp_path, labelled=False))
