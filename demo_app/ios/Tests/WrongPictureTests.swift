import FewShotMobile
import Foundation
import XCTest

@testable import DemoCore
@testable import TestSupport

/// The app never learns a picture that the person did not mean.
final class WrongPictureTests: XCTestCase {
    @MainActor func testADisputeTeachesTheViewThatGaveTheAnswerThoughTheCameraHasDrifted() async throws {
        let phone = try await Phone(for: self)
        let (watch, view) = (phone.screens.watch, Paint.red.photo(90))
        await phone.watch(view)
        await phone.watch(Paint.nothing.photo(90), frames: 1)
        watch.disputeAnswer()
        expect(phone.said.last, "I said “red”. Choose what it was, and I will learn from that view.")
        expect(watch.dispute?.photo, view)
    }

    @MainActor func testADisputeOverAnEmptyRoomAsksForTheThingAgain() async throws {
        let phone = try await Phone(for: self)
        let watch = phone.screens.watch
        await phone.watch(Paint.red.photo(90), Paint.nothing.photo(90))
        watch.disputeAnswer()
        XCTAssert(phone.said.last?.hasPrefix("I said “None of your things”.") == true)
        await watch.correct(try XCTUnwrap(watch.dispute), to: try phone.thing("blue"))
        expect(phone.said.last, "Point the camera at blue, then choose Add this view.")

        await phone.watch(wall, frames: 1)
        await watch.addView()
        expect(phone.said.last, "I can't see anything. Point the camera at it. No photo was kept.")
        expect(try phone.thing("blue").photos.count, 3)
        await phone.watch(Paint.blue.photo(90), frames: 1)
        await watch.addView()
        expect(try phone.thing("blue").photos.count, 4)
        XCTAssertNil(watch.aimedAt)
    }

    @MainActor func testAWallIsNoThingButIsAFairPhotoOfNone() async throws {
        let phone = try await Phone(for: self)
        let lesson = phone.screens.lesson
        lesson.toggleRecording()
        for frame in 0..<8 { await lesson.see(wall, at: Double(frame)) }
        lesson.toggleRecording()
        expect(phone.said.last, "Recording stopped, with no photos. I can't see anything. Point the camera at it.")
        lesson.takePhoto()
        expect(lesson.photoCount, 0)

        lesson.showsNone = true
        lesson.takePhoto()
        expect(lesson.photoCount, 1)
        (lesson.showsNone, lesson.name) = (false, "keys")
        await lesson.teach()
        expect(phone.library.problem, "I can't see anything in number 1.")
        lesson.showsNone = true
        await lesson.teach()
        expect(phone.library.nonePhotos.count, 1)
    }

    @MainActor func testARecordingWithFewViewsSaysSoAndAStoppedCameraGivesNoPhoto() async throws {
        let phone = try await Phone(for: self)
        let lesson = phone.screens.lesson
        lesson.toggleRecording()
        for frame in 0..<3 { await lesson.see(Paint.red.photo(frame), at: Double(frame)) }
        lesson.pause()
        expect(phone.said.last, "The recording got only 1 of 8 views. Record again, and move around it.")
        lesson.takePhoto()
        expect(lesson.photoCount, 1)
    }

    @MainActor func testTeachingWaitsForEveryChosenPhoto() async throws {
        let phone = try await Phone(for: self)
        let lesson = phone.screens.lesson
        lesson.name = "sun"
        await lesson.add(count: 3) { place in
            await lesson.teach()
            return Paint.yellow.photo(place)
        }
        expect(phone.names, ["blue", "green", "red"])
        await lesson.submitName()
        expect(try phone.thing("sun").photos.count, 3)
    }

    @MainActor func testALessonFollowsAThingThatIsRenamed() async throws {
        let phone = try await Phone(for: self)
        phone.screens.lesson.name = "red"
        await phone.choose([Paint.red.photo(9)])
        await phone.library.rename(thing: try phone.thing("red").id, to: "apple")
        await phone.screens.lesson.teach()
        expect(phone.names, ["apple", "blue", "green"])
        expect(try phone.thing("apple").photos.count, 4)
    }

    @MainActor func testANameThatSoundsLikeAnotherIsAskedAbout() async throws {
        let phone = try await Phone(for: self)
        let lesson = phone.screens.lesson
        await phone.choose([Paint.red.photo(9)])
        for (name, other) in [("none of your things!", "None of your things"), ("Réd", "red")] {
            lesson.name = name
            await lesson.teach()
            expect(lesson.twin?.other, other)
        }
        await lesson.join(try XCTUnwrap(lesson.twin))
        expect(try phone.thing("red").photos.count, 4)

        let blue = try phone.thing("blue").id
        expect(await phone.library.rename(thing: blue, to: "Green")?.other, "green")
        expect(phone.names, ["blue", "green", "red"])
        await phone.library.rename(thing: blue, to: "Green", anyway: true)
        expect(Set(phone.names), ["Green", "green", "red"])
    }

    @MainActor func testAStrayPhotoStaysMarkedUntilItIsKept() async throws {
        let phone = try await Phone(for: self)
        phone.screens.lesson.name = "red"
        await phone.choose([Paint.blue.photo(9)])
        await phone.screens.lesson.teach()
        XCTAssert(phone.said.last?.contains("Photo 4 may not show it, and is marked under Things.") == true)
        await phone.launch()
        let id = try phone.thing("red").photos[3].id
        let label = phone.library.notes[id].label(number: 4, appearance: Look(Paint.blue.photo(9)).appearance)
        XCTAssert(label.hasPrefix("Photo 4, may not show it, blue on grey, added "), label)
        phone.library.keepMarkedPhoto(id: id)
        expect(await phone.library.review("red").filter { $0.kind == .stray }, [])
        expect(phone.library.notes[id].isStray, false)
    }

    @MainActor func testACameraThatFreezesAndRecoversIsHeardAndLeavesNoOldGuidance() async throws {
        let phone = try await Phone(for: self)
        for problem in [nil, .frozen, .frozen, nil, nil] as [CameraStatus.Problem?] {
            phone.screens.camera.show(problem)
        }
        expect(phone.said, [CameraStatus.Problem.frozen.text, "The camera is working again."])

        let search = Search(thing: try phone.thing("red").id, library: phone.library)
        for frame in 0..<8 { await search.see(Paint.red.photo(x: 0.25), at: Double(frame) / 4, strictness: 0.5) }
        expect(search.cue.text, "To the left.")
        search.pause()
        expect(search.cue, Cue(state: .looking))
    }
}
