import FewShotMobile
import Foundation
import XCTest

@testable import TestSupport

#if canImport(CoreGraphics)
    import CoreGraphics
#endif

// The samples of docs/guides/ios.md, which pytest holds to the page. Only the package's public names are visible here.

private func firstSample(profileURL: URL, keyPhotos: [URL], mugPhotos: [URL], photoURL: URL) async throws -> String {
    let recognizer = try await Recognizer.open(resource: "bundle-ios", profile: profileURL)
    try await recognizer.teach("my keys", files: keyPhotos)
    try await recognizer.teach("my mug", files: mugPhotos)
    try await recognizer.save(to: profileURL)

    let prediction = try await recognizer.predict(Photo(contentsOf: photoURL))
    let answer = prediction.label ?? "none of your things"
    return answer
}

private func cameraSample(recognizer: Recognizer, frames: AsyncStream<(Photo, TimeInterval)>, say: (String) -> Void)
    async throws
{
    var smoother = Smoother()
    var announced = Smoother.State.looking
    for await (photo, seconds) in frames {
        let state = smoother.update(try await recognizer.predict(photo), at: seconds)
        if state == .looking || state == announced { continue }
        announced = state
        if case .object(let name) = state { say(name) } else { say("None of your things") }
    }
}

private func findingSample(recognizer: Recognizer, photo: Photo, draw: (String, CGRect) -> Void) async throws {
    for found in try await recognizer.find(photo) {
        draw(found.name, found.box)
    }
}

private func followingSample(recognizer: Recognizer, frames: AsyncStream<Photo>, show: (CGRect?) -> Void) async throws {
    let follower = try await recognizer.follow(names: ["my keys"])
    for await frame in frames {
        show(try await follower.see(frame).first?.box)
    }
}

struct NearestHead: Head {
    let size: Int
    let sharpness: Float

    static let kind = HeadKind(
        name: "nearest", settings: ["sharpness"],
        reads: { outputs in ["whole": [1, outputs["whole"]?.last ?? 1]] },
        make: { NearestHead(size: $0.outputs["whole"]![1], sharpness: Float($0.settings["sharpness"])) })

    func stateShapes(objects: Int, nonePhotos: Int) -> [String: [Int?]] { ["photos": [nil, size], "labels": [nil]] }

    func fit(labels: [Int], outputs: (Int) throws -> [String: Tensor]) throws -> [String: Tensor] {
        let photos = try labels.indices.flatMap { try outputs($0)["whole"]!.values }
        return [
            "photos": Tensor(shape: [labels.count, size], values: photos),
            "labels": Tensor(shape: [labels.count], values: labels.map { Float($0) }),
        ]
    }

    func scorer(for state: [String: Tensor]) -> Scorer {
        let labels = state["labels"]!.values.map { Int($0) }
        return { outputs in
            var match: [Float] = Array(repeating: 0, count: labels.max()! + 1)
            for (row, label) in labels.enumerated() where label >= 0 {
                let gaps = zip(outputs["whole"]!.values, state["photos"]!.values.dropFirst(row * size)).map(-)
                let distance: Float = gaps.reduce(0) { $0 + $1 * $1 }.squareRoot()
                match[label] = max(match[label], 1 / (1 + sharpness * distance))
            }
            let total = match.reduce(0, +)
            return Answer(scores: match.map { $0 / total }, match: match)
        }
    }
}

func registerHeads() throws {
    try HeadRegistry.register(NearestHead.kind)
}

#if !canImport(CoreML)
    final class GuideTests: XCTestCase {
        func testTheHeadSample() async throws {
            let desk = try Desk(for: self)
            func requireNearest(setting: String) throws {
                try ToyDesign().writeBundle(to: desk.bundle) {
                    $0.replacingOccurrences(of: "focus\"", with: "nearest\"")
                        .replacingOccurrences(of: "temperature", with: setting)
                }
            }
            try requireNearest(setting: "sharpness")
            await expectError(.unsupported, "head:nearest") { try await desk.open() }
            try registerHeads()
            await expectError(.invalidInput, "nearest already") { try registerHeads() }

            try await desk.taught().save(to: desk.profile)
            let passes = desk.model.calls("classifier")
            let again = try await desk.open()
            expect(desk.model.calls("classifier"), passes)
            expect(try await again.predict(Paint.green.photo(90)).label, "green")
            expect(try await again.review("green").filter { $0.kind == .stray }, [])

            try requireNearest(setting: "other")
            await expectError(.damagedBundle, "setting sharpness") { try await desk.open() }
        }

        func testTheFirstSample() async throws {
            let desk = try Desk(for: self)
            func files(_ paint: Paint) throws -> [URL] {
                try (0..<3).map { seed in
                    try write(PNGCodec().png(paint.photo(seed)), to: desk["\(paint)\(seed).png"])
                    return desk["\(paint)\(seed).png"]
                }
            }
            let answer = try await firstSample(
                profileURL: desk.profile, keyPhotos: files(.red), mugPhotos: files(.blue), photoURL: files(.blue)[0])
            expect(answer, "my mug")
            expect(try Profile(contentsOf: desk.profile).objects.map(\.name), ["my keys", "my mug"])
        }

        func testTheFindingSamples() async throws {
            let recognizer = try await Desk(for: self, design: ToyDesign(finds: true)).taught()
            try await recognizer.rename("red", to: "my keys")
            let scene = Photo.scene(Patch(.red, x: 0.2, size: 0.2), Patch(.blue, x: 0.8, size: 0.2))
            var isLeft: [String: Bool] = [:]
            try await findingSample(recognizer: recognizer, photo: scene) { isLeft[$0] = $1.midX < 0.5 }
            expect(isLeft, ["my keys": true, "blue": false])

            let (frames, camera) = AsyncStream.makeStream(of: Photo.self)
            for frame in [scene, .scene(), .scene()] { camera.yield(frame) }
            camera.finish()
            var isShown: [Bool] = []
            try await followingSample(recognizer: recognizer, frames: frames) { isShown.append($0 != nil) }
            expect(isShown, [true, true, false])
        }

        func testTheCameraSample() async throws {
            let (frames, camera) = AsyncStream.makeStream(of: (Photo, TimeInterval).self)
            for frame in 0..<16 { camera.yield(((frame < 4 ? Paint.red : .nothing).photo(), Double(frame) / 4)) }
            camera.finish()
            var said: [String] = []
            try await cameraSample(recognizer: Desk(for: self).taught(), frames: frames) { said.append($0) }
            expect(said, ["red", "None of your things"])
        }
    }

    // Stand-ins for the two calls that exist only on Apple's systems.

    extension Recognizer {
        fileprivate static func open(resource: String, profile: URL) async throws -> Recognizer {
            let folder = profile.deletingLastPathComponent().appendingPathComponent(resource)
            return try await ToyModel().open(ToyDesign().writeBundle(to: folder), profile: profile)
        }
    }

    extension Photo {
        fileprivate init(contentsOf url: URL) throws { self = try PNGCodec().decode(Data(contentsOf: url)) }
    }
#endif
