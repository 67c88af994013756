import io
import json
import shutil
import zipfile

import h5py
import numpy as np
import pytest

from lstmcli.porting.importers.importing import import_model
from tests.porting.support import FIXTURES, check_fixture, refusal

SAVED = ["-stacked.h5", "-stacked.keras", "-rescaling.keras", ".weights.h5"]


@pytest.mark.parametrize("version", ["keras2", "keras3"])
@pytest.mark.parametrize("ending", SAVED)
def test_outputs_are_those_of_keras(version, ending):
    check_fixture("keras", version + ending)


def test_what_was_left_out_or_assumed_is_noted():
    def notes(name):
        return "\n".join(import_model(FIXTURES / name).provenance["notes"])

    assert "Dropout" in notes("keras3-stacked.keras")
    assert "activation" not in notes("keras3-stacked.keras")
    assert "pixel" not in notes("keras3-rescaling.keras")
    assert "--gate-activation" in notes("keras3.weights.h5")


def rezipped(tmp_path, name, member, change):
    path = tmp_path / name
    with zipfile.ZipFile(FIXTURES / name) as source, zipfile.ZipFile(path, "w") as copy:
        for each in source.namelist():
            copy.writestr(each, change(source.read(each)) if each == member else source.read(each))
    return path


def test_group_names_from_windows(tmp_path):
    def with_backslashes(data):
        saved = io.BytesIO()
        with h5py.File(io.BytesIO(data)) as source, h5py.File(saved, "w") as copy:
            paths = []
            source.visit(paths.append)
            for path in paths:
                if isinstance(source[path], h5py.Dataset):
                    group, _, rest = path.partition("/vars/")
                    copy[group.replace("/", "\\") + f"/vars/{rest}"] = source[path][...]
        return saved.getvalue()

    name = "keras3-stacked.keras"
    check_fixture("keras", name, rezipped(tmp_path, name, "model.weights.h5", with_backslashes))


def weights_alone(path, version, **layers):
    with h5py.File(path, "w") as file:
        file.attrs["keras_version"] = version
        for index, (name, arrays) in enumerate(layers.items()):
            file.attrs[f"layer_names{index}"] = [name]  # as a long list is split
            group = file.create_group(name)
            group.attrs["weight_names"] = [f"w{n}:0" for n in range(len(arrays))]
            for n, array in enumerate(arrays):
                group[f"w{n}:0"] = array
    return path


def test_cudnn_weights_by_hand(tmp_path):
    kernel, recurrent = np.arange(24.0).reshape(3, 8), np.arange(16.0).reshape(2, 8)
    path = weights_alone(tmp_path / "w.h5", "2.2.4", rows=[kernel, recurrent, np.arange(16.0)])
    [layer] = import_model(path).lstms
    # The input gate's block holds 0 1 8 9 16 17, which CuDNN reads as two units of three inputs.
    assert layer.kernel[:, :2].tolist() == [[0, 9], [1, 16], [8, 17]]
    assert layer.recurrent_kernel[:, 2:4].tolist() == [[2, 10], [3, 11]]
    assert layer.bias.tolist() == [8, 10, 12, 14, 16, 18, 20, 22]
    assert layer.gate_activation == "sigmoid"


@pytest.mark.parametrize(
    ("version", "gate"),
    [
        ("2.1.1", "hard_sigmoid_keras2"),
        ("2.0.8-tf", "hard_sigmoid_keras2"),
        ("2.3.0-tf", "sigmoid"),
        ("2.4.0", "sigmoid"),
    ],
)
def test_weights_alone_get_their_versions_default_gate(tmp_path, version, gate):
    path = weights_alone(
        tmp_path / "w.h5", version, rows=[np.ones((3, 8)), np.ones((2, 8))], dropout_1=[]
    )
    assert import_model(path).lstms[0].gate_activation == gate


def test_weights_alone_do_not_lose_a_layer(tmp_path):
    path = weights_alone(
        tmp_path / "w.h5", "2.4.0", masking=[], rows=[np.ones((3, 8)), np.ones((2, 8))]
    )
    assert "masking" in refusal(path)


LSTM_3_TO_2 = [np.ones((3, 8)), np.ones((2, 8))]


def test_a_version_that_both_tensorflows_write_is_pointed_out(tmp_path):
    path = weights_alone(tmp_path / "w.h5", "2.2.4-tf", lstm=LSTM_3_TO_2)
    assert "--gate-activation hard_sigmoid_keras2" in import_model(path).provenance["notes"][0]


@pytest.mark.parametrize(
    ("after", "named"),
    [
        ({"time_distributed_1": [np.ones((2, 4))]}, ["time_distributed_1"]),
        ({"activation": [], "dense": [np.ones((2, 4))]}, ["'activation', before any Dense"]),
        ({"attention": [np.ones((2, 2))], "dense": [np.ones((2, 4))]}, ["marks it as attention"]),
        ({"dense": [np.ones((56, 4))]}, ["takes 56 values and not 2"]),
        ({"add": [], "gru": [np.ones((2, 6)), np.ones((2, 6))]}, ["'add'", "'gru'"]),
    ],
)
def test_weights_alone_that_point_to_another_model(tmp_path, after, named):
    reason = refusal(weights_alone(tmp_path / "w.h5", "2.4.0", lstm=LSTM_3_TO_2, **after))
    assert all(words in reason for words in named), reason


def test_weights_alone_keep_a_last_softmax_layer(tmp_path):
    layers = {"lstm": LSTM_3_TO_2, "dense": [np.ones((2, 4))], "softmax": []}
    path = weights_alone(tmp_path / "w.h5", "2.4.0", **layers)
    assert import_model(path).output_activation == "softmax"


def by_class(path, **shapes):
    """Weights alone as Keras 3 saves them, which keeps no order between classes."""
    with h5py.File(path, "w") as file:
        for group, (inputs, units) in shapes.items():
            if "lstm" in group:
                file[f"layers/{group}/cell/vars/0"] = np.ones((inputs, 4 * units))
                file[f"layers/{group}/cell/vars/1"] = np.ones((units, 4 * units))
            else:
                file[f"layers/{group}/vars/0"] = np.ones((inputs, units))
    return path


@pytest.mark.parametrize(
    "shapes",
    [
        {"lstm": (1, 5), "dense": (5, 3), "dense_1": (3, 1)},
        {"lstm": (3, 5), "lstm_2": (5, 5), "dense": (5, 5), "dense_2": (5, 3)},
    ],
)
def test_the_usual_models_without_their_order(tmp_path, shapes):
    model = import_model(by_class(tmp_path / "m.weights.h5", **shapes))
    assert [(x.inputs, x.units) for x in model.lstms + model.denses] == list(shapes.values())


@pytest.mark.parametrize(
    ("shapes", "named"),
    [
        ({"dense": (4, 4), "lstm": (4, 4), "dense_1": (4, 3)}, "could run as"),
        ({"dense": (5, 4), "lstm": (4, 6), "dense_1": (6, 3)}, "--hidden-activation"),
        ({"lstm": (4, 6), "my_dense": (6, 3)}, "my_dense"),
        ({"my_lstm": (4, 6), "dense": (6, 3)}, "my_lstm"),
    ],
)
def test_classes_and_shapes_that_point_to_another_model(tmp_path, shapes, named):
    assert named in refusal(by_class(tmp_path / "m.weights.h5", **shapes))


def test_weights_alone_of_the_model_itself(tmp_path):
    path = by_class(tmp_path / "m.weights.h5", lstm=(4, 6), dense=(6, 3))
    with h5py.File(path, "r+") as file:
        file["vars/0"] = np.ones(3)
    assert "subclassed model (vars/0)" in refusal(path)


def test_bfloat16_by_hand(tmp_path):
    path = by_class(tmp_path / "m.weights.h5", lstm=(4, 1))
    with h5py.File(path, "r+") as file:
        file["layers/dense/vars/0"] = np.uint16([[0x3F80, 0xC000]]).view("V2")
    assert import_model(path).denses[0].kernel.tolist() == [[1, -2]]


def edited(tmp_path, name, change):
    def rewrite(data):
        model = json.loads(data)
        change(model["config"]["layers"])
        return json.dumps(model)

    return rezipped(tmp_path, name, "config.json", rewrite)


@pytest.mark.parametrize(
    ("index", "settings", "named"),
    [
        (1, {"time_major": True}, "time_major"),
        (1, {"activation": "selu"}, "selu"),
        (5, {"use_bias": False}, "2 arrays of weights, not 1"),
    ],
)
def test_settings_that_we_do_not_compute(tmp_path, index, settings, named):
    def change(layers):
        layers[index]["config"] |= settings

    assert named in refusal(edited(tmp_path, "keras3-stacked.keras", change))


@pytest.mark.parametrize("kind", ["SimpleRNN", "Masking", "Conv2D", "Lambda", "MyLayer"])
def test_unknown_layers_are_named(tmp_path, kind):
    def change(layers):
        layers[2]["class_name"] = kind

    assert f"the {kind} layer" in refusal(edited(tmp_path, "keras3-stacked.keras", change))


def test_every_obstacle_is_named_with_its_way_round(tmp_path):
    def change(layers):
        layers[1]["config"] |= {"time_major": True}
        layers[2]["class_name"] = "Embedding"
        layers[5]["config"]["activation"] = "selu"
        layers[6]["module"] = "my_layers"

    reason = refusal(edited(tmp_path, "keras3-stacked.keras", change))
    obstacles = ["time_major", "Embedding", "selu", "custom code"]
    ways_round = ["feed that the vectors", "train with one of", "to ONNX"]
    assert all(words in reason for words in obstacles + ways_round), reason


@pytest.mark.parametrize(
    ("module", "is_known"),
    [("keras.ops", True), ("tensorflow.python.ops.gen_nn_ops", True), ("keras_extras", False)],
)
def test_a_function_is_known_by_its_module(tmp_path, module, is_known):
    def change(layers):
        function = {"module": module, "class_name": "function", "config": "relu"}
        layers[5]["config"]["activation"] = function

    path = edited(tmp_path, "keras3-stacked.keras", change)
    if is_known:
        check_fixture("keras", "keras3-stacked.keras", path)
    else:
        assert "custom activation relu" in refusal(path)


def test_a_custom_cell(tmp_path):
    def change(layers):
        cell = {"module": None, "class_name": "LSTMCell", "config": dict(layers[1]["config"])}
        layers[1]["class_name"] = "RNN"
        layers[1]["config"]["cell"] = cell

    assert "custom cell" in refusal(edited(tmp_path, "keras3-stacked.keras", change))


@pytest.mark.parametrize("name", ["keras3-stacked.keras", "keras2-stacked.keras"])
def test_a_subclass_that_records_its_layers_is_imported_with_a_note(tmp_path, name):
    def change(data):
        return json.dumps(json.loads(data) | {"module": None, "class_name": "OwnTrainStep"})

    model = check_fixture("keras", name, rezipped(tmp_path, name, "config.json", change))
    assert "the subclass OwnTrainStep runs the layers" in "".join(model.provenance["notes"])


@pytest.mark.parametrize("kept", [slice(0), slice(1, None)])
def test_a_subclass_that_does_not_record_its_graph(tmp_path, kept):
    def change(data):
        config = {"layers": json.loads(data)["config"]["layers"][kept]}
        return json.dumps({"module": None, "class_name": "Doubled", "config": config})

    path = rezipped(tmp_path, "keras3-stacked.keras", "config.json", change)
    assert "subclassed model Doubled" in refusal(path)


def test_weights_of_no_layer_are_not_dropped(tmp_path):
    path = edited(tmp_path, "keras3-stacked.keras", lambda layers: layers.pop(6))
    assert "dense_1 belong to none of its layers" in refusal(path)


def test_a_reshape_that_regroups_the_rows(tmp_path):
    def change(layers):
        layers[0]["config"]["batch_shape"] = [None, 3, 10]

    assert "rows of 10 into rows of 5" in refusal(
        edited(tmp_path, "keras3-rescaling.keras", change)
    )


def test_weights_outside_the_list_of_layers(tmp_path):
    path = shutil.copy(FIXTURES / "keras3.weights.h5", tmp_path / "m.weights.h5")
    with h5py.File(path, "r+") as file:
        file.move("layers/dense", "head")
    assert "head/vars/0" in refusal(path)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda config: config.update(merge_mode=None), "merge_mode=None"),
        (lambda config: config["layer"].update(class_name="SimpleRNN"), "of SimpleRNN"),
        (lambda config: config["layer"]["config"].update(go_backwards=True), "go_backwards"),
        (lambda config: config["backward_layer"]["config"].update(activation="elu"), "elu"),
    ],
)
def test_bidirectional_layers_that_we_do_not_compute(tmp_path, change, named):
    path = edited(tmp_path, "keras3-bidirectional.keras", lambda all: change(all[1]["config"]))
    assert named in refusal(path)


@pytest.mark.parametrize(
    ("source", "named"), [(("reshape", 0), "branches"), (("lstm", 2), "cell state")]
)
def test_a_functional_model_is_read_by_its_links(tmp_path, source, named):
    def change(layers):
        [layer] = [each for each in layers if each["class_name"].lower() == source[0]]
        layers[-1]["inbound_nodes"] = [[[layer["config"]["name"], 0, source[1], {}]]]

    assert named in refusal(edited(tmp_path, "keras2-rescaling.keras", change))


@pytest.mark.parametrize(
    ("trick", "named"), [("link", "is missing"), ("storage", "other files"), ("huge", "256 MB")]
)
def test_other_files_and_huge_arrays_are_not_read(tmp_path, trick, named):
    path = shutil.copy(FIXTURES / "keras2-stacked.h5", tmp_path / "model.h5")
    with h5py.File(path, "r+") as file:
        group = file["model_weights/z"]
        name = group.attrs["weight_names"][0]
        shape, inside = group[name].shape, group[name].name
        del group[name]
        if trick == "link":
            group[name] = h5py.ExternalLink(FIXTURES / "keras2-stacked.h5", inside)
        elif trick == "storage":
            (tmp_path / "other").write_bytes(bytes(100))
            group.create_dataset(name, shape, "f4", external=[(tmp_path / "other", 0, 100)])
        else:
            group.create_dataset(name, (10**6, 10**6), "f4", chunks=True)
    assert named in refusal(path)


def test_a_stateful_layer_beside_one_that_is_not(tmp_path):
    path = edited(
        tmp_path, "keras3-stacked.keras", lambda all: all[1]["config"].update(stateful=True)
    )
    assert "starts afresh at each call" in refusal(path)


def test_an_initial_state_that_never_comes_back_is_no_stream(tmp_path):
    def change(data):
        model = json.loads(data)
        del model["config"]["output_layers"][1:]
        return json.dumps(model)

    (tmp_path / "sensors" / "keras-state-io").mkdir(parents=True)
    path = rezipped(tmp_path, "sensors/keras-state-io/model.keras", "config.json", change)
    assert "gives no state back" in refusal(path)
