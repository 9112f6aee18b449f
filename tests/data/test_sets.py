import pytest

from fewshot_mobile import FsmError
from fewshot_mobile.data.imageset import FilePhoto
from fewshot_mobile.data.sets import open_set
from fewshot_mobile.runtime.photos.intake import objects_in


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"photo")
    return root


def splits(images):
    return {each.name: each.split for each in images.classes}


def test_subfolders_of_a_class_are_its_recordings(tmp_path):
    images = open_set(touch(tmp_path, "cup/a/1.jpg", "cup/a/2.JPG", "cup/b/1.png", "cup/.DS_Store", "key/1.jpg"))
    assert {each.name: [*map(len, each.recordings)] for each in images.classes} == {"cup": [2, 1], "key": [1]}


def test_splits_name_nested_classes_and_the_folder_above_is_their_group(tmp_path):
    touch(tmp_path, "greek/alpha/1.png", "greek/beta/1.png", "latin/a/1.png")
    (tmp_path / "splits.csv").write_text("class,split\ngreek/alpha,train\ngreek/beta,train\nlatin/a,test\n")
    assert [(each.name, each.group) for each in open_set(tmp_path).only("train").classes] == [
        ("greek/alpha", "greek"),
        ("greek/beta", "greek"),
    ]


@pytest.mark.parametrize(
    "table",
    [
        "class,split\nclé,train\nkey,validation".encode(),
        "Class;Split\r\n\r\nclé ; Train\r\n;\r\nkey;val\r\n".encode("utf-8-sig"),
        "Our splits\nsplit\tnote\tclass\ntrain\t\tclé\nvalid\tnew\tkey/\n".encode("utf-16"),
        '"class","split"\r"clé","train"\r"key","validation"\r'.encode("cp1252"),
    ],
)
def test_splits_are_read_as_spreadsheets_save_them(tmp_path, table):
    (touch(tmp_path, "clé/1.jpg", "key/1.jpg") / "splits.csv").write_bytes(table)
    assert splits(open_set(tmp_path)) == {"clé": "train", "key": "validation"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("class,split\ncup,train\ncup,test", "cup in both train and test"),
        ("class,split\ncup,trian", "'trian'"),
        ("class,split\ncup,", "no split on line 2"),
        ("class,split\n../cup,train", "not a folder inside"),
        ("class,split\nmug,train", "no folder .*mug"),
        ("name,part\ncup,train", "columns class and split"),
    ],
)
def test_a_wrong_splits_file_is_named_with_its_fault(tmp_path, table, message):
    (touch(tmp_path, "cup/1.jpg") / "splits.csv").write_text(table)
    with pytest.raises(FsmError, match=message):
        open_set(tmp_path)


def test_a_set_without_splits_holds_out_a_fifth_of_its_classes(tmp_path):
    images = open_set(touch(tmp_path, *(f"{number}/1.jpg" for number in range(20)))).with_validation(keep=2)
    assert (len(images.only("train").classes), len(images.only("validation").classes)) == (16, 4)


def test_test_classes_are_never_moved_to_validation(tmp_path):
    touch(tmp_path, *(f"{number}/1.jpg" for number in range(20)))
    rows = "".join(f"{number},{'test' if number > 4 else 'train'}\n" for number in range(20))
    (tmp_path / "splits.csv").write_text("class,split\n" + rows)
    images = open_set(tmp_path).with_validation(keep=2)
    assert [len(images.only(split).classes) for split in ("train", "validation", "test")] == [3, 2, 15]


def test_a_photos_key_changes_with_its_file(tmp_path):
    photo = FilePhoto(touch(tmp_path, "1.jpg") / "1.jpg")
    before = photo.key()
    photo.path.write_bytes(b"another photo")
    assert photo.key() != before


def sizes(images):
    return {each.name: each.size for each in images.classes}


def named_as_photos(root, *names):
    return touch(root, *(f"{name}.jpg" for name in names))


def test_names_that_look_the_same_are_one_class_as_they_are_one_object(tmp_path):
    named_as_photos(tmp_path, "can/1", " can/2", "red mug/1", "red\u00a0mug/2", "red  mug\u200b/3", "tin\u00a0lid/1")
    expected = {"can": 2, "red mug": 3, "tin\u00a0lid": 1}
    assert sizes(open_set(tmp_path)) == expected
    assert {name: len(photos) for name, photos in objects_in(tmp_path).items()} == expected


def test_a_table_of_splits_is_read_in_any_letter_case_and_with_any_spaces(tmp_path):
    named_as_photos(tmp_path, "can/1", " can/2", "red mug/1")
    (tmp_path / "Splits.CSV").write_text("class,split\ncan,train\nred\u00a0mug,test\n", encoding="utf-8")
    images = open_set(tmp_path)
    assert (sizes(images), splits(images)) == ({"can": 2, "red mug": 1}, {"can": "train", "red mug": "test"})


def test_a_label_with_a_no_break_space_is_the_same_class(tmp_path):
    table = named_as_photos(tmp_path, "1", "2") / "labels.csv"
    table.write_text("path,label\n1.jpg,red\u00a0mug\n2.jpg,red mug\n", encoding="utf-8")
    assert sizes(open_set(table)) == {"red mug": 2}


def test_a_split_with_no_class_folders_and_a_folder_that_is_no_split_are_left_out_aloud(tmp_path, caplog):
    named_as_photos(tmp_path, "train/can/1", "train/mug/1", "valid/can/2", "test/3", "samples/4")
    assert sizes(open_set(tmp_path)) == {"can": 2, "mug": 1}
    assert caplog.messages == [
        f"left out {tmp_path / 'samples'}, which is not a split",
        f"left out {tmp_path / 'test'}, which has no class folders",
    ]


def test_flat_splits_with_no_labels_are_refused_by_their_layout(tmp_path):
    with pytest.raises(FsmError, match=r"divided into splits \(test, train\) that have no class folders"):
        open_set(named_as_photos(tmp_path, "train/1", "test/2"))


def test_flat_splits_are_labelled_by_their_one_hot_tables(tmp_path, caplog):
    named_as_photos(tmp_path, "train/1", "train/2", "train/both", "valid/3")
    table = tmp_path / "train/_classes.csv"
    table.write_text("filename, Can, mug\n1.jpg, 1, 0\n2.jpg, 0, 1\nboth.jpg, 1, 1\n")
    (tmp_path / "valid/_classes.csv").write_text("filename, mug, Can\n3.jpg, 0, 1\n")
    photos = {each.name: [photo.path.name for photo in each.photos] for each in open_set(tmp_path).classes}
    assert photos == {"Can": ["1.jpg", "3.jpg"], "mug": ["2.jpg"]}
    assert caplog.messages == [f"left out 1 photo that {table} gives no class or several, such as both.jpg"]
    assert sizes(open_set(table)) == sizes(open_set(table.parent)) == {"Can": 1, "mug": 1}


@pytest.mark.parametrize("text", ["filename,can,mug\n1.jpg,0.0,1.0\n", "filename;can;mug\n1.jpg;0,00;1,00\n"])
def test_a_one_hot_table_may_have_decimals(tmp_path, text):
    (named_as_photos(tmp_path, "1") / "_classes.csv").write_text(text)
    assert sizes(open_set(tmp_path)) == {"mug": 1}


@pytest.mark.parametrize(("row", "fault"), [("1.jpg,yes", r"'yes' for 1\.jpg"), ("gone.jpg,1", r"lists gone\.jpg")])
def test_a_wrong_one_hot_table_is_named_with_its_fault(tmp_path, row, fault):
    (named_as_photos(tmp_path, "1") / "_classes.csv").write_text(f"filename,can\n{row}\n")
    with pytest.raises(FsmError, match=rf"_classes\.csv .*{fault}"):
        open_set(tmp_path)


@pytest.mark.parametrize("row", ["x" * 300 + ",train", 'can,"' + "train\nmug," * 500], ids=["name", "open quote"])
def test_a_cell_of_any_length_gets_one_short_line(tmp_path, row):
    (tmp_path / "splits.csv").write_text(f"class,split\n{row}\n")
    with pytest.raises(FsmError) as refusal:
        open_set(tmp_path)
    assert str(tmp_path) in str(refusal.value)
    assert len(str(refusal.value)) < 1500
