import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

final class BundleTests: XCTestCase {
    private let files = FileManager.default

    func testAManifestThatCannotRunIsRefusedByName() async throws {
        let desk = try Desk(for: self)
        let faults: [(String, String, FewShotError.Kind, String)] = [
            (#""format": 1"#, #""format": 2"#, .unsupported, "format 2"),
            (#""coreml""#, #""onnx""#, .unsupported, "--target coreml"),
            ("head:focus", "head:later", .unsupported, "head:later"),
            ("fsm-bundle", "fsm-profile", .damagedBundle, "not an fsm-bundle"),
            (#""golden.safetensors""#, #""../golden""#, .damagedBundle, "outside the bundle"),
            (#""veto""#, #""vote""#, .damagedBundle, "veto"),
            (#""size": 8"#, #""size": 9"#, .damagedBundle, "its input photo"),
            (#""precision""#, #""other""#, .damagedBundle, "precision is missing"),
            ("[1, 16]", "[1, 15]", .damagedBundle, "saliency"),
            ("[1, 16]", "[1, -16]", .damagedBundle, "out of range"),
            ("[1, 4]", "[1, 5]", .damagedBundle, "classifier.mlpackage and the bundle's manifest disagree on whole"),
        ]
        _ = try await desk.open()
        for (old, new, kind, words) in faults {
            try ToyDesign().writeBundle(to: desk.bundle) { $0.replacingOccurrences(of: old, with: new) }
            await expectError(kind, words) { try await desk.open() }
        }
    }

    func testTheComputeUnitsAreTheWidestThatPassedAndAreAllowed() async throws {
        let desk = try Desk(for: self)
        func chosen(_ passed: String, within allowed: ComputeUnits) throws -> ComputeUnits {
            try ToyDesign().writeBundle(to: desk.bundle) {
                $0.replacingOccurrences(of: #""precision""#, with: #""compute_units": \#(passed), "precision""#)
            }
            return try ComputeUnits.chosen(for: BundleFolder(desk.bundle, target: "coreml").manifest, within: allowed)
        }
        expect(try chosen("null", within: .cpuAndGPU), .cpuAndGPU)
        expect(try chosen(#"["cpuOnly", "all"]"#, within: .all), .all)
        expect(try chosen(#"["later", "cpuAndGPU", "cpuAndNeuralEngine"]"#, within: .all), .cpuAndNeuralEngine)
        expect(try chosen(#"["all", "cpuAndGPU", "cpuOnly"]"#, within: .cpuAndNeuralEngine), .cpuOnly)
        await expectError(.unsupported, "with cpuAndGPU") { try chosen(#"["cpuAndGPU"]"#, within: .cpuOnly) }
    }

    func testAChangedLinkedOrMissingFileIsRefusedByName() async throws {
        let desk = try Desk(for: self)
        _ = try await desk.open()
        let weights = desk["bundle/trunk.mlpackage/Data/weight.bin"]
        try write(Data("trunK".utf8), to: weights)
        await expectError(.damagedBundle, "weight.bin differs") { try await desk.open() }

        try write(Data("trunk".utf8), to: desk["outside"])
        try files.removeItem(at: weights)
        try files.createSymbolicLink(at: weights, withDestinationURL: desk["outside"])
        await expectError(.damagedBundle, "leaves the bundle") { try await desk.open() }

        try files.removeItem(at: desk["bundle/trunk.mlpackage"])
        await expectError(.damagedBundle, "lacks trunk.mlpackage") { try await desk.open() }
        await expectError(.file, "no manifest.json") { try await desk.model.open(desk.folder) }
    }

    func testFindsGraphsHoweverXcodeLaidThemOut() async throws {
        let desk = try Desk(for: self)
        expect(try BundleFolder.find("bundle", inResources: desk.folder).path, desk.bundle.path)
        expect(try BundleFolder.find("flattened", inResources: desk.bundle).path, desk.bundle.path)
        await expectError(.file, "--out other") { try BundleFolder.find("other", inResources: desk.folder) }

        let folder = try BundleFolder(desk.bundle, target: "coreml")
        for (graph, compiled) in [("trunk", "bundle/trunk.mlmodelc"), ("classifier", "classifier.mlmodelc")] {
            try files.moveItem(at: desk["bundle/\(graph).mlpackage"], to: desk[compiled])
            guard case .compiled(let url) = try folder.file(ofGraph: graph) else { return XCTFail(graph) }
            expect(url.standardizedFileURL.path, desk[compiled].standardizedFileURL.path)
        }
        expect(try await desk.taught().predict(Paint.blue.photo(90)).label, "blue")
    }

    func testAnOutputOfUnknownShapeIsCheckedWhenItComes() async throws {
        struct Shapeless: GraphLoader {
            let target = "coreml"
            let backend = "all"

            func load(_ name: String, from file: BundleFolder.GraphFile) -> any GraphRunner {
                let film = Manifest.TensorSpec(name: "film", dtype: "float32", shape: [])
                return ClosureGraph(inputs: ToyDesign().graphs[name]!.inputs, outputs: [film]) { _, _ in
                    ["film": Tensor(shape: [2], values: [0, 0])]
                }
            }
        }
        let folder = try BundleFolder(Desk(for: self).bundle, target: "coreml")
        let graph = try Graph("film_generator", in: folder, loader: Shapeless())
        await expectError(.graphFailed, "no film of shape [1, 3]") {
            try graph(["task": Tensor(shape: [1, 3], values: [0, 0, 0])])
        }
    }

    func testAGraphIsCompiledOnceUnlessItsCacheIsSpoiled() throws {
        let desk = try Desk(for: self)
        var compiles = 0
        func open(_ digest: String) throws -> String {
            try CompiledCache(folder: desk["cache"]).model(digest: digest) {
                compiles += 1
                try write(Data(digest.utf8), to: desk["fresh/model"])
                return desk["fresh"]
            } load: {
                try String(contentsOf: $0.appendingPathComponent("model"), encoding: .utf8)
            }
        }
        expect(try ["a", "b", "a"].map(open), ["a", "b", "a"])
        expect(compiles, 2)
        try files.removeItem(at: desk["cache/a.mlmodelc/model"])
        expect(try open("a"), "a")
        expect(compiles, 3)
    }

    func testPaddedArraysAreReadAndWrittenByTheirStrides() {
        let cases: [(strides: [Int], places: [Int])] = [
            ([6, 3, 1], [0, 1, 2, 3, 4, 5]), ([8, 4, 1], [0, 1, 2, 4, 5, 6]), ([1, 1, 2], [0, 2, 4, 1, 3, 5]),
        ]
        for (strides, places) in cases {
            let layout = StridedLayout(shape: [1, 2, 3], strides: strides)
            let values: [Float] = [1, 2, 3, 4, 5, 6]
            var storage = [Float](repeating: 0, count: 8)
            layout.scatter(values, into: &storage)
            expect(places.map { storage[$0] }, values)
            expect(layout.gather(from: storage), values)
        }
    }
}
