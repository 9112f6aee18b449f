import Foundation

@testable import FewShotMobile

/// The bundle of a `ToyModel` with one kind of adapter and one of head.
struct ToyDesign: Sendable {
    enum Head: String, CaseIterable {
        case focus, linear, distance
    }

    static let side = 8
    static let cells = 16
    static let cap = 4
    static let all = Manifest.AdapterKind.allCases.flatMap { adapter in
        Head.allCases.map { ToyDesign(adapter: adapter, head: $0) }
    }

    var adapter = Manifest.AdapterKind.film
    var head = Head.focus
    var finds = false
    var judges = false

    private var side: Int { finds ? ToyFinder.side : ToyDesign.side }

    var settings: [String: Double] {
        guard head == .focus else {
            return ["match_bias": -6, "match_distance": -3, "veto": 3, "sharpness": 2, "covariance": 1]
        }
        let zeros = FocusHead.kind.settings.map { ($0, 0.0) }
        let chosen: [String: Double] = [
            "teach_focus": 4, "ask_focus": 8, "centre": 1, "contrast": 0.2, "agreement": 1, "whole_ridge": 8,
            "local_ridge": 8, "unevenness": 0, "temperature": 3, "caution": 0.5, "veto": 3, "box_threshold": 0.5,
            "match_bias": -6, "match_local": -3,
        ]
        return Dictionary(uniqueKeysWithValues: zeros).merging(chosen) { $1 }
    }

    var graphs: [String: Manifest.Graph] {
        let (cells, cap) = (ToyDesign.cells, ToyDesign.cap)
        let (objects, views) = (ToyFinder.blockObjects, ToyFinder.blockViews)
        let shapes: [String: [Int]] = [
            "photo": [1, side, side, 3], "maps": [1, cells, 3], "embedding": [1, 3], "task": [1, 3], "film": [1, 3],
            "whole": [1, 4], "local": [1, cells, 4], "saliency": [1, cells], "balance": [1, 1],
            "own": [1, 2], "rivals": [2, 2], "direction": [1, 2], "loss": [1, 1], "gradient": [1, 3],
            "context": [cap, cells, 3], "mask": [1, cap], "features": [1, 4], "mean": [1, 4], "column": [1, 5],
            "detail": [1, side * side, 3], "vectors": [1, side * side, 3], "subject": [1, 4], "subject_view": [1, 3],
            "quarters": [4, 3], "portrait": [1, 3], "views": [views, 3], "shares": [objects, views],
            "heat": [objects, ToyFinder.places], "odds": [4, objects],
            "evidence": [objects, 16], "logits": [objects], "certainty": [objects],
        ]
        func graph(_ name: String, _ inputs: [String], _ outputs: [String]) -> (String, Manifest.Graph) {
            func spec(_ name: String) -> Manifest.TensorSpec {
                // Boxes come with the odds or the heats of a graph's first output.
                let shape = name == "boxes" ? shapes[outputs[0]]! + [4] : shapes[name]!
                return .init(name: name, dtype: name == "photo" ? "uint8" : "float32", shape: shape)
            }
            return (name, .init(path: "\(name).mlpackage", inputs: inputs.map(spec), outputs: outputs.map(spec)))
        }
        let features = head == .focus ? ["whole", "local", "saliency", "balance"] : ["features"]
        var graphs = [graph("trunk", ["photo"], finds ? ["maps", "detail"] : ["maps"])]
        if finds {
            graphs += [
                graph("finder_cells", ["detail"], ["vectors", "subject", "subject_view", "quarters", "portrait"]),
                graph("finder_locate", ["vectors", "views", "shares"], ["heat", "boxes"]),
                graph("finder_verify", ["vectors", "views", "shares"], ["odds", "boxes"]),
            ]
        }
        if judges { graphs.append(graph("judge", ["evidence"], ["logits", "certainty"])) }
        graphs.append(graph("classifier", adapter == .absent ? ["maps"] : ["maps", "film"], features))
        if adapter == .wholeSet { graphs.append(graph("set_adapter", ["context", "mask"], ["film"])) }
        if adapter == .film {
            graphs += [graph("set_encoder", ["maps"], ["embedding"]), graph("film_generator", ["task"], ["film"])]
        }
        if head == .linear { graphs.append(graph("weight_generator", ["mean"], ["column"])) }
        if adapter == .film, head == .focus {
            graphs.append(
                graph("film_gradient", ["maps", "film", "own", "rivals"], ["direction", "loss", "gradient"]))
        }
        return Dictionary(uniqueKeysWithValues: graphs)
    }

    /// Lays out a bundle as `fsm export --target coreml` does. `edit` may change the manifest's text.
    @discardableResult
    func writeBundle(to folder: URL, edit: (String) -> String = { $0 }) throws -> URL {
        func json(_ specs: [Manifest.TensorSpec]) -> String {
            specs.map { #"{"name": "\#($0.name)", "dtype": "\#($0.dtype)", "shape": \#($0.shape)}"# }
                .joined(separator: ", ")
        }
        var (files, listed): ([String], [String]) = ([], [])
        for (name, graph) in graphs.sorted(by: { $0.key < $1.key }) {
            let (path, data) = ("\(graph.path)/Data/weight.bin", Data(name.utf8))
            try write(data, to: folder.appendingPathComponent(path))
            files.append(#""\#(path)": {"sha256": "\#(sha256(data))", "bytes": \#(data.count)}"#)
            let tensors = #""inputs": [\#(json(graph.inputs))], "outputs": [\#(json(graph.outputs))]"#
            listed.append(#""\#(name)": {"path": "\#(graph.path)", \#(tensors)}"#)
        }
        let values = String(decoding: try encodeJSON(settings), as: UTF8.self)
        let manifest = """
            {"kind": "fsm-bundle", "format": 1, "target": "coreml", "precision": "float16",
             "model": {"name": "toy", "backbone": "none"}, "requires": ["\(adapter.need)", "head:\(head.rawValue)"],
             "photo": {"size": \(side), "resize": "bicubic"}, "golden": "golden.safetensors",
             \(finds ? #""finder": {"settings": \#(ToyFinder.settings)},"# : "")
             "head": {"kind": "\(head.rawValue)", "settings": \(values)},
             "graphs": {\(listed.joined(separator: ", "))}, "files": {\(files.joined(separator: ", "))}}
            """
        try write(Data(edit(manifest).utf8), to: folder.appendingPathComponent("manifest.json"))
        return folder
    }
}
