import Foundation

/// Reads a manifest without trusting it: what it needs, its paths, and how its graphs are wired.
///
/// Keys and graphs that this version does not use are passed over.
extension Manifest {
    init(_ data: Data, target wanted: String) throws {
        self = try explaining(.damagedBundle, "The bundle's \(Manifest.fileName) is damaged") {
            let needs: Needs = try decodeDocument(data, kind: "fsm-bundle", named: "The bundle")
            try needs.check(target: wanted)
            let manifest = try JSONDecoder().decode(Manifest.self, from: data)
            try manifest.check()
            return manifest
        }
    }

    /// Read before the rest, which may have another form in a bundle that needs what this version lacks.
    private struct Needs: Decodable {
        let target: String
        let requires: [String]

        func check(target wanted: String) throws {
            guard target == wanted else {
                throw FewShotError(
                    .unsupported, "The bundle is for \(target). Make one with `fsm export --target \(wanted)`.")
            }
            let abilities: [String] = AdapterKind.allCases.map(\.need) + HeadRegistry.names.map { "head:\($0)" }
            if let missing = requires.first(where: { !abilities.contains($0) }) {
                throw FewShotError(.unsupported, "The bundle needs \(missing), which this version lacks.")
            }
        }
    }

    private func check() throws {
        guard photo.resize == "bicubic" else {
            throw FewShotError(.unsupported, "This version cannot resize photos by \(photo.resize).")
        }
        guard ["float32", "float16", "int8"].contains(precision) else { throw Malformed("precision is not valid.") }
        guard requires.contains(adapter.need) else { throw Malformed("it requires no adapter.") }
        guard requires.contains("head:\(head.kind)") else {
            throw Malformed("its head, \(head.kind), is not among what it requires.")
        }
        guard (1...Limits.copyLongSide).contains(photo.size) else { throw Malformed("photo.size is out of range.") }
        if let path = (files.keys + graphs.values.map(\.path) + [golden]).first(where: { !isContained($0) }) {
            throw Malformed("the path \(path.debugDescription) points outside the bundle.")
        }
        if let graph = graphs.values.first(where: { filePaths(of: $0).isEmpty }) {
            throw Malformed("it lists no file of \(graph.path).")
        }
        // Before the head's graphs are asked for, since their shapes follow from the classifier's.
        try checkShapes(of: ["classifier"])
        try checkShapes(of: coreGraphs() + [Tuner.graphName])
        try checkHead()
        let offers = try offers().merging(finderOffers()) { $1 }.merging(judgeOffers()) { $1 }
        for name in try coreGraphs() {
            if let input = try graph(name).inputs.first(where: { !offers[name, default: []].contains($0) }) {
                throw Malformed("nothing gives \(name) its input \(input.name) of shape \(input.shape).")
            }
        }
    }

    private func checkShapes(of names: [String]) throws {
        let sizes = 1...Limits.tensorValues
        for (name, graph) in graphs where names.contains(name) {
            guard (graph.inputs + graph.outputs).allSatisfy({ sizes.contains(elementCount($0.shape) ?? 0) }) else {
                throw Malformed("\(name) has a tensor whose shape is out of range.")
            }
        }
    }

    private func checkHead() throws {
        let kind = try headKind()
        for name in kind.settings {
            guard let value = head.settings[name] else { throw Malformed("it lacks the head setting \(name).") }
            guard abs(value) <= Limits.headSetting else {
                throw Malformed("the head setting \(name) is out of range: \(value).")
            }
        }
        let classifier = try graph("classifier")
        try classifier.checkGives(kind.reads(classifier.outputShapes))
        for (name, declared) in try headGraphs() { try graph(name).checkGives(declared.outputs) }
    }

    /// The tensors that each graph is given.
    private func offers() throws -> [String: [TensorSpec]] {
        func output(_ name: String, of graph: String) throws -> TensorSpec {
            guard let spec = try self.graph(graph).outputs.first(where: { $0.name == name }) else {
                throw Malformed("\(graph) has no output \(name).")
            }
            return spec
        }
        func floats(_ name: String, _ shape: [Int]) -> TensorSpec { .init(name: name, dtype: "float32", shape: shape) }

        let trunk = try graph("trunk").outputs
        var offers = [
            "trunk": [TensorSpec(name: "photo", dtype: "uint8", shape: [1, photo.size, photo.size, 3])],
            "classifier": trunk,
        ]
        switch adapter {
        case .film:
            offers["set_encoder"] = trunk
            offers["film_generator"] = [floats("task", try output("embedding", of: "set_encoder").shape)]
            offers["classifier"] = trunk + [try output("film", of: "film_generator")]
        case .wholeSet:
            guard let cap = try graph("set_adapter").inputs.first(where: { $0.name == "context" })?.shape.first else {
                throw Malformed("set_adapter takes no context.")
            }
            let maps = try output("maps", of: "trunk").shape
            guard maps.first == 1 else { throw Malformed("the trunk's maps are not those of one photo.") }
            offers["set_adapter"] = [floats("context", [cap] + maps.dropFirst()), floats("mask", [1, cap])]
            offers["classifier"] = trunk + [try output("film", of: "set_adapter")]
        case .absent: break
        }
        for (name, declared) in try headGraphs() { offers[name] = declared.inputs.map { floats($0.key, $0.value) } }
        return offers
    }
}

extension Manifest.Graph {
    /// Throws unless the graph has outputs of these names and shapes.
    func checkGives(_ wanted: [String: [Int]], to reader: String = "head") throws {
        for (name, shape) in wanted.sorted(by: { $0.key < $1.key })
        where !outputs.contains(.init(name: name, dtype: "float32", shape: shape)) {
            throw FewShotError(.damagedBundle, "\(path) has no \(name) of the shape that the \(reader) reads.")
        }
    }
}
