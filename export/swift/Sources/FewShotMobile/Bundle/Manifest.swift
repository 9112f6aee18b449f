/// A bundle's `manifest.json`, as docs/specifications/formats.md describes it.
struct Manifest: Decodable, Sendable {
    struct TensorSpec: Decodable, Equatable, Sendable {
        let name: String
        let dtype: String
        let shape: [Int]
    }

    struct Graph: Decodable, Sendable {
        let path: String
        let inputs: [TensorSpec]
        let outputs: [TensorSpec]

        var inputShapes: HeadKind.Shapes { Dictionary(inputs.map { ($0.name, $0.shape) }) { first, _ in first } }
        var outputShapes: HeadKind.Shapes { Dictionary(outputs.map { ($0.name, $0.shape) }) { first, _ in first } }

        /// Of an input or an output. Empty if the graph has none of that name.
        func shape(of name: String) -> [Int] { (inputs + outputs).first { $0.name == name }?.shape ?? [] }
    }

    struct File: Decodable, Sendable {
        let sha256: String
        let bytes: Int
    }

    struct Model: Decodable, Sendable {
        let name: String
        let backbone: String
    }

    struct PhotoSpec: Decodable, Sendable {
        let size: Int
        let resize: String
    }

    enum AdapterKind: String, CaseIterable {
        case film
        case wholeSet = "set"
        case absent = "none"

        /// Its entry in `requires`.
        var need: String { "adapter:\(rawValue)" }

        var graphs: [String] {
            switch self {
            case .film: ["set_encoder", "film_generator"]
            case .wholeSet: ["set_adapter"]
            case .absent: []
            }
        }
    }

    struct HeadSpec: Decodable, Sendable {
        let kind: String
        let settings: [String: Double]
        let program: HeadProgram?
    }

    struct FinderSpec: Decodable, Sendable {
        let settings: FinderPlan.Settings
    }

    private enum CodingKeys: String, CodingKey {
        case target, precision, model, requires, photo, graphs, head, finder, golden, files
        case computeUnits = "compute_units"
    }

    static let fileName = "manifest.json"

    let target: String
    let precision: String
    let model: Model
    let requires: [String]
    let photo: PhotoSpec
    let graphs: [String: Graph]
    let head: HeadSpec
    let finder: FinderSpec?
    let golden: String
    let files: [String: File]
    /// The choices of compute units that passed on the Mac that exported it.
    let computeUnits: [String]?

    /// The first that `requires` names.
    var adapter: AdapterKind {
        requires.compactMap { need in AdapterKind.allCases.first { $0.need == need } }.first ?? .absent
    }

    /// The graphs that teaching and answering run. A bundle may have others, which are loaded when they are needed.
    func coreGraphs() throws -> [String] {
        let ofTheHead = try ["trunk"] + adapter.graphs + ["classifier"] + headGraphs().keys.sorted()
        return ofTheHead + finderGraphs + (hasJudge ? [Judge.graphName] : [])
    }

    func headKind() throws -> HeadKind { try HeadRegistry.kind(of: self) }

    /// The graphs that the head runs by itself, as its kind declares them.
    func headGraphs() throws -> [String: HeadKind.Graph] { try headKind().graphs(graph("classifier").outputShapes) }

    func makeHead(run: @escaping HeadKind.RunGraph) throws -> any Head {
        let outputs = try graph("classifier").outputShapes
        return try headKind().make(.init(settings: .init(values: head.settings), outputs: outputs, run: run))
    }

    func graph(_ name: String) throws -> Graph {
        guard let graph = graphs[name] else { throw FewShotError(.damagedBundle, "The bundle has no \(name) graph.") }
        return graph
    }

    /// The listed files that make up a graph: itself, or those inside its package.
    func filePaths(of graph: Graph) -> [String] {
        files.keys.filter { $0 == graph.path || $0.hasPrefix(graph.path + "/") }.sorted()
    }
}
