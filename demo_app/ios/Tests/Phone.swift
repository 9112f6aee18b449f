import FewShotMobile
import XCTest

@testable import DemoCore
@testable import TestSupport

/// The app without its screens: a library on the toy model, and what it has said and played.
@MainActor
final class Phone: Feedback {
    let desk: Desk
    var said: [String] = []
    var strictness = 0.5
    var framesASecond = 4.0
    private(set) var seconds = 0.0
    var pulses: [Pulse] = []
    private(set) var screens: Screens!

    init(for test: XCTestCase, taught: Bool = true, design: ToyDesign = ToyDesign()) async throws {
        desk = try Desk(for: test, design: design)
        if taught { try await desk.taught().save(to: desk.profile) }
        await launch()
    }

    var library: Library { screens.library }
    var names: [String] { library.objects.map(\.name) }

    func launch() async {
        let library = Library(file: desk.profile, inbox: desk["Inbox"], feedback: self) { [desk] in
            try await desk.model.open(desk.bundle)
        }
        screens = Screens(library: library)
        await library.open()
    }

    func thing(_ name: String) throws -> Profile.Object { try XCTUnwrap(library.objects.first { $0.name == name }) }

    /// Adds photos to the lesson as if they were chosen, with nil for one that cannot be read.
    func choose(_ photos: [Photo?]) async { await screens.lesson.add(count: photos.count) { photos[$0] } }

    /// Shows each photo to the recognising screen for some frames, at four a second.
    func watch(_ photos: Photo..., frames: Int = 12) async {
        await film(photos, frames: frames) { await screens.watch.see($0, at: $1, strictness: strictness) }
    }

    /// The same for the finding screen, whose words and tones get their turn after each frame.
    func show(_ search: Search, _ photos: Photo..., frames: Int = 12) async {
        await film(photos, frames: frames) {
            await search.see($0, at: $1, strictness: strictness)
            search.lead(at: $1)
        }
    }

    /// The same for the check that ends teaching.
    func check(_ photos: Photo..., frames: Int) async {
        await film(photos, frames: frames) { await screens.lesson.checking.see($0, at: $1, strictness: strictness) }
    }

    private func film(_ photos: [Photo], frames: Int, _ see: @MainActor (Photo, TimeInterval) async -> Void) async {
        for photo in photos {
            for _ in 0..<frames {
                seconds += 1 / framesASecond
                await see(photo, seconds)
            }
        }
    }

    func say(_ text: String) { said.append(text) }

    func sayAloud(_ text: String) { said.append(text) }

    func play(_ pulse: Pulse) { pulses.append(pulse) }
}

/// Paint that is lit from one side, with a sensor's noise.
let wall = Photo.grey(side: 64) { column, row in 150 + column + (7 * column + 13 * row) % 5 }
