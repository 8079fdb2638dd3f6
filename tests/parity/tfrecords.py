"""TFRecords through TensorBoard's framing and protobuf's own runtime, with tf.train.Example declared here."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from tensorboard.compat.tensorflow_stub import errors
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import PyRecordReader_New
from tensorboard.summary.writer.record_writer import RecordWriter

KINDS = {bytes: "bytes_list", float: "float_list", int: "int64_list"}


def example_class():
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    feature = file.message_type.add(name="Feature", oneof_decl=[{"name": "kind"}])
    types = [field.TYPE_BYTES, field.TYPE_FLOAT, field.TYPE_INT64]
    for number, (name, kind) in enumerate(zip(KINDS.values(), types, strict=True), 1):
        values = field(name="value", number=1, type=kind, label=field.LABEL_REPEATED)
        file.message_type.add(name=name.upper(), field=[values])
        feature.field.add(name=name, number=number, type_name=name.upper(), oneof_index=0)
    entry = descriptor_pb2.DescriptorProto(name="FeatureEntry", options={"map_entry": True})
    entry.field.add(name="key", number=1, type=field.TYPE_STRING)
    entry.field.add(name="value", number=2, type_name="Feature")
    entries = field(name="feature", number=1, type_name="FeatureEntry", label=field.LABEL_REPEATED)
    file.message_type.add(name="Features", nested_type=[entry], field=[entries])
    file.message_type.add(name="Example", field=[field(name="features", number=1, type_name="Features")])
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


Example = example_class()


def write_shard(path, examples):
    with path.open("wb") as file:
        writer = RecordWriter(file)
        for features in examples:
            example = Example()
            for key, values in features.items():
                if values:
                    getattr(example.features.feature[key], KINDS[type(values[0])]).value.extend(values)
            writer.write(example.SerializeToString())


def read_shard(path):
    reader = PyRecordReader_New(str(path))
    while True:
        try:
            reader.GetNext()
        except errors.OutOfRangeError:
            return
        features = Example.FromString(reader.record()).features.feature
        yield {
            key: list(getattr(value, value.WhichOneof("kind") or "bytes_list").value) for key, value in features.items()
        }
