import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

/// Swift's finding against Python's, on the shipped default. tests/swift/finding_exchange.py writes the files.
///
/// The replay knows a picture by its checksum, so every levelled photo, tile and turned crop has Python's very bytes.
final class FindingExchangeTests: XCTestCase {
    private struct Answers: Decodable {
        struct Instance: Decodable {
            let name: String
            let match: Double
            /// x, y, width and height, in whole pixels.
            let box: Vector
        }

        let bundle: String
        let match: [String: Double]
        let found: [Instance]
        let followed: [[Instance]]
    }

    private func answers() throws -> Answers {
        try JSONDecoder().decode(Answers.self, from: Data(contentsOf: exchanged("finding.json")))
    }

    private func open(profile: String? = nil, spoiling: String = "") async throws -> Recognizer {
        let bundle = URL(fileURLWithPath: try answers().bundle)
        let replay = try Replay(exchangedTensors("finding.calls"), of: bundle, spoiling: spoiling)
        return try await Recognizer.open(
            bundle: bundle, profile: profile.map(exchanged), loader: replay, codec: PNGCodec())
    }

    private func expectSame(_ found: [Found], as wanted: [Answers.Instance], in photo: Photo) {
        expect(found.map(\.name), wanted.map(\.name))
        let (width, height) = (Double(photo.width), Double(photo.height))
        for (ours, theirs) in zip(found, wanted) {
            XCTAssertEqual(ours.match, theirs.match, accuracy: 1e-5)
            let box: Vector = [ours.box.minX, ours.box.minY, ours.box.width, ours.box.height].map { Double($0) }
            for (side, pixels) in [width, height, width, height].enumerated() {
                XCTAssertEqual(box[side] * pixels, theirs.box[side], accuracy: 1.001)
            }
        }
    }

    func testFindsFollowsAndNamesFromPythonsStateAsPythonDoes() async throws {
        let (recognizer, wanted) = (try await open(profile: "finding.python.fsm"), try answers())
        expect(await recognizer.profile, try Profile(contentsOf: exchanged("finding.python.fsm")))
        let pictures = try exchangedTensors("finding")
        let dim = try pictures.photos("dim")[0]
        expectSame(try await recognizer.find(dim, names: ["mug", "keys"], strictness: 0), as: wanted.found, in: dim)
        for (name, sighting) in try await recognizer.predict(dim).objects {
            XCTAssertEqual(sighting.match, try XCTUnwrap(wanted.match[name]), accuracy: 0.002)
        }

        XCTAssert(wanted.followed.joined().contains { $0.match > 0.5 })
        let follower = try await recognizer.follow(strictness: 0)
        for (frame, instances) in zip(try pictures.photos("frames"), wanted.followed) {
            expectSame(try await follower.see(frame), as: instances, in: frame)
        }
    }

    func testRelearnsPythonsPhotosAndSavesThemForPython() async throws {
        var profile = try Profile(contentsOf: exchanged("finding.python.fsm"))
        profile.dropState()
        let recognizer = try await open()
        try await recognizer.load(profile)
        try await recognizer.save(to: exchanged("finding.swift.fsm"))
    }

    func testVerifyPassesATrueFinderAndNamesAFaultyGraph() async throws {
        let checked = try await open().verify().keys
        let golden = try Golden(BundleFolder(URL(fileURLWithPath: answers().bundle), target: "onnx")).file.items.keys
        expect(
            Set(golden.filter { $0.hasPrefix("find.") }).subtracting(checked),
            ["find.level.before", "find.photos", "find.scene"])
        await expectError(.graphFailed, ".odds differs from PyTorch") { try await self.open(spoiling: "odds").verify() }
    }
}
