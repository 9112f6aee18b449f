import Foundation

@testable import FewShotMobile

/// Stands in for Core ML with graphs that tell colours apart. It counts their calls, and a test can step in.
final class ToyModel: GraphLoader, @unchecked Sendable {
    typealias Outputs = [String: Tensor]

    let design: ToyDesign
    let target = "coreml"
    let backend = "cpuOnly"
    private let lock = NSLock()
    private var counts: [String: Int] = [:]
    private var inputs: [String: Outputs] = [:]
    private var hook: (@Sendable (String, inout Outputs) throws -> Void)?

    init(_ design: ToyDesign = ToyDesign()) { self.design = design }

    func calls(_ graph: String) -> Int { lock.withLock { counts[graph] ?? 0 } }

    func lastInputs(_ graph: String) -> Outputs { lock.withLock { inputs[graph] ?? [:] } }

    /// `body` sees the name and the outputs of every later call.
    func intercept(_ body: (@Sendable (String, inout Outputs) throws -> Void)?) { lock.withLock { hook = body } }

    func load(_ name: String, from file: BundleFolder.GraphFile) throws -> any GraphRunner {
        let spec = design.graphs[name]!
        return ClosureGraph(inputs: spec.inputs, outputs: spec.outputs) { [self] photo, tensors in
            var outputs: Outputs = [:]
            let values = ToyModel.run(name, photo: photo, tensors: tensors)
            for output in spec.outputs {
                outputs[output.name] = Tensor(shape: output.shape, values: values[output.name]!)
            }
            lock.withLock {
                counts[name, default: 0] += 1
                inputs[name] = tensors
            }
            try lock.withLock { hook }?(name, &outputs)
            return outputs
        }
    }

    func open(_ bundle: URL, profile: URL? = nil) async throws -> Recognizer {
        try await Recognizer.open(bundle: bundle, profile: profile, loader: self, codec: PNGCodec())
    }

    private static func run(_ name: String, photo: Photo?, tensors: Outputs) -> [String: [Float]] {
        func floats(_ values: Vector) -> [Float] { values.map { Float($0) } }
        switch name {
        case "trunk":
            let pictures = ["maps": photo!.resized(width: 4, height: 4, by: .box), "detail": photo!]
            return pictures.mapValues { $0.rgb.map { Float($0) / 255 } }
        case "finder_cells":
            return ToyFinder.cells(of: tensors.values("detail"))
        case "finder_locate":
            return ToyFinder.locate(tensors)
        case "finder_verify":
            return ToyFinder.verify(tensors)
        case "judge":
            return ToyJudge.weigh(tensors["evidence"]!)
        case "set_encoder":
            return ["embedding": floats(Matrix(tensors["maps"]!).meanRow)]
        case "film_generator":
            return ["film": tensors["task"]!.values.map { 1 + $0 / 10 }]
        case "set_adapter":
            let cells = Matrix(tensors["context"]!)
            let total = cells.meanRow.scaled(by: Double(ToyDesign.cap) / tensors.rows("mask")[0].sum)
            return ["film": floats(total.map { 1 + $0 / 10 })]
        case "weight_generator":
            return ["column": prototypeColumn(for: tensors["mean"]!).values]
        case "film_gradient":
            // Half the squared distance from a film of ones.
            let offsets = Matrix(tensors["film"]!)[0].map { $0 - 1 }
            return ["direction": [1, 0], "loss": [Float(dot(offsets, offsets) / 2)], "gradient": floats(offsets)]
        default:
            let gains = tensors.rows("film").first ?? [1, 1, 1]
            let hues: Matrix = Matrix(tensors["maps"]!).map { colour in
                let grey = colour.sum / 3
                return (0..<3).map { gains[$0] * (colour[$0] - grey) }
            }
            return [
                "whole": floats(hues.meanRow + [0.01]),
                "local": floats(hues.flatMap { ($0 + [0.05]).unit }),
                "saliency": floats(hues.map { 10 * dot($0, $0).squareRoot() }),
                "balance": [0.3],
                "features": floats((hues.meanRow + [0.01]).scaled(by: 10)),
            ]
        }
    }
}

/// A weight generator under which the nearest mean wins.
func prototypeColumn(for mean: Tensor) -> Tensor {
    let row = Matrix(mean)[0]
    let column: Vector = row + [-dot(row, row) / 2]
    return [column].tensor
}

struct ClosureGraph: GraphRunner {
    let inputs: [Manifest.TensorSpec]
    let outputs: [Manifest.TensorSpec]
    let body: (Photo?, [String: Tensor]) throws -> [String: Tensor]

    func run(photo: Photo?, tensors: [String: Tensor]) throws -> [String: Tensor] { try body(photo, tensors) }
}
