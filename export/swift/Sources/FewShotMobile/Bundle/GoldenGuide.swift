/// Keeps what a graph answers, but lets the host's loop go on from PyTorch's answer.
///
/// The loop rounds crops to whole pixels and picks peaks by thresholds, so a tiny error could send it another way.
final class GoldenGuide {
    /// By the golden tensor's name.
    typealias Values = [String: [Float]]

    /// What the golden vectors hold of one graph's calls: `<prefix>.<output>`, stacked in order.
    struct Stage {
        let prefix: String
        let outputs: [String]
        /// How many rows of the block are in use.
        let objects: Int
    }

    private let file: Safetensors
    private var stages: [String: Stage]
    private var answered: Values = [:]

    /// `stages` are by graph.
    init(_ file: Safetensors, stages: [String: Stage]) {
        self.file = file
        self.stages = stages
    }

    func guiding(_ graphs: FinderGraphs) -> FinderGraphs {
        var guided = graphs
        guided.run = { try self.replacing(graphs.run($0, $1), of: $0) }
        return guided
    }

    /// What the graphs themselves gave. Later calls are neither kept nor guided.
    func finish() -> Values {
        stages = [:]
        return answered
    }

    /// Where an output holds the first objects of a block. The rest is padding.
    static func placesInUse(of output: Tensor, graph: String, objects: Int) -> [Int] {
        let axis = graph == FinderGraphs.verify ? 1 : 0
        let (rows, length) = (output.shape[axis], output.shape.dropFirst(axis + 1).reduce(1, *))
        return output.values.indices.filter { $0 / length % rows < objects }
    }

    private func replacing(_ outputs: [String: Tensor], of graph: String) throws -> [String: Tensor] {
        guard let stage = stages[graph] else { return outputs }
        var replaced = outputs
        for (name, own) in outputs where stage.outputs.contains(name) {
            let key = "\(stage.prefix).\(name)"
            let golden = try file.tensor(key)
            guard golden.isFinite else { throw Malformed("\(key) is not finite.") }
            let used = GoldenGuide.placesInUse(of: own, graph: graph, objects: stage.objects)
            var guided = own
            for (place, value) in zip(used, golden.values.dropFirst(answered[key]?.count ?? 0)) {
                guided.values[place] = value
            }
            replaced[name] = guided
            answered[key, default: []] += used.map { own.values[$0] }
        }
        return replaced
    }
}
