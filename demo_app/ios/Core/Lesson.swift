import FewShotMobile
import Foundation
import Observation

/// The teaching screen: it gathers sharp, varied photos of one object, and coaches the person who takes them.
@MainActor
@Observable
final class Lesson {
    /// A recording stops by itself once it has this many frames.
    static let framesPerRecording = 8
    /// A recording with fewer is worth making again.
    static let framesNeeded = 4

    let checking: Checking
    /// Whether the photos show none of the person's things.
    var showsNone = false
    /// What the name sounds like, while the person is asked whether to use it.
    var twin: Twin?
    private(set) var hint: Hint?
    private(set) var isRecording = false
    /// While chosen photos are read. Teaching waits for them all.
    private(set) var isReading = false
    /// Each is one photo, or the frames of one recording.
    private(set) var takes: [[Photo]] = []
    /// The news of the last step, and the advice on the object that was taught last.
    private(set) var remarks: [String] = []
    private var typed = ""
    /// The id of the thing that was taught last.
    private var taughtID: String?

    private let library: Library
    /// The thing that had the name when it was typed.
    @ObservationIgnored private var thingID: String?
    @ObservationIgnored private var latest: (photo: Photo, look: Look)?
    @ObservationIgnored private var picker = FramePicker()
    @ObservationIgnored private var pacer = Pacer()

    init(library: Library) {
        self.library = library
        checking = Checking(library: library)
    }

    /// It follows a thing that is renamed meanwhile.
    var name: String {
        get {
            guard let thing = library.objects.first(where: { $0.id == thingID }) else { return typed }
            return thing.name == (try? validName(typed)) ? typed : thing.name
        }
        set {
            let stored = try? validName(newValue)
            (typed, thingID) = (newValue, library.objects.first { $0.name == stored }?.id)
        }
    }

    var photoCount: Int { takes.joined().count }
    var canTeach: Bool { photoCount > 0 && !isRecording && !isReading && library.progress == nil }
    /// Whether the thing that was taught last still waits for its check.
    var canCheck: Bool { checking.outcome == nil && library.objects.contains { $0.id == taughtID } }

    func startCheck() {
        guard let taughtID else { return }
        pause()
        checking.start(thing: taughtID)
    }

    func see(_ photo: Photo, at time: TimeInterval) async {
        let look = await Task.detached { Look(photo) }.value
        latest = (photo, look)
        hint = Hint.framing(look, isNone: showsNone)
        if isRecording { record(picker.judge(photo, look: look, isNone: showsNone, at: time)) }
        // Outside a recording the person may be typing or listening to the screen reader.
        if isRecording, let text = pacer.due(hint?.text, at: time) { library.feedback.say(text) }
    }

    /// For a camera that has stopped, whose last frame must not pass for the view.
    func pause() {
        (latest, hint) = (nil, nil)
        if isRecording { stopRecording() }
    }

    func toggleRecording() {
        if isRecording { return stopRecording() }
        guard !isReading else { return }
        isRecording = true
        takes.append([])
        picker.restart()
        tell(t("Recording. Move slowly around it."))
    }

    /// Keeps the frame on the screen if anything can be seen in it, and says what was wrong with it.
    func takePhoto() {
        guard !isRecording else { return }
        guard let (photo, look) = latest else { return tell(sentences(Hint.blank.text, t("No photo was kept."))) }
        let fault = Hint.framing(look, isNone: showsNone)?.text
        if look.showsNothing(isNone: showsNone) { return tell(sentences(fault, t("No photo was kept."))) }
        if takes.joined().contains(photo) { return tell(sentences(Hint.anotherSide.text, t("No photo was kept."))) }
        takes.append([photo])
        library.feedback.play(.photoKept)
        tell(sentences(t("Photo %@.", "\(photoCount)"), fault ?? t("Good.")))
    }

    /// Adds photos from the photo library. `read` gives the one at a place, or nil if it cannot be read.
    func add(count: Int, read: @MainActor (Int) async -> Photo?) async {
        guard !isReading else { return }
        if isRecording { stopRecording() }
        isReading = true
        tell(t("Reading %@.", counted(count, "photo")))
        var (unreadable, blank) = ([Int](), [Int]())
        for place in 0..<count {
            let photo = await read(place)
            let look = await Task.detached { photo.map(Look.init) }.value
            guard isReading else { return }  // Everything has been deleted meanwhile.
            if let photo, look?.showsNothing(isNone: showsNone) == false {
                takes.append([photo])
            } else if photo == nil {
                unreadable.append(place + 1)
            } else {
                blank.append(place + 1)
            }
        }
        isReading = false
        tell(
            sentences(
                t("Added %@.", counted(count - unreadable.count - blank.count, "photo")),
                unreadable.isEmpty ? nil : t("I could not read number %@.", shortList(unreadable)),
                blank.isEmpty ? nil : t("I can't see anything in number %@.", shortList(blank))))
    }

    func discardPhotos() {
        let count = photoCount
        clear()
        tell(t("Discarded %@.", counted(count, "photo")))
    }

    func startOver() {
        clear()
        checking.stop()
        (name, showsNone, isReading, latest, taughtID) = ("", false, false, nil, nil)
    }

    /// What the return key in the name does.
    func submitName() async {
        if photoCount == 0 { tell(t("Record, take or choose some photos of it first.")) } else { await teach() }
    }

    /// If it fails or is cancelled, the photos stay for another try. `anyway` uses a name that sounds like another.
    func teach(anyway: Bool = false) async {
        guard canTeach else { return }
        let object: String?
        do {
            object = showsNone ? nil : try validName(name)
            if object != nil { try await refuseBlankPhotos() }
        } catch {
            return library.report(error)
        }
        let isNew = !library.objects.contains { $0.name == object }
        twin = isNew && !anyway ? object.flatMap { Twin(of: $0, among: library.objects) } : nil
        if let twin { return library.feedback.sayAloud(twin.warning) }
        guard canTeach, await library.teach(object, takes: takes) else { return }
        startOver()
        remarks = [library.lastChange?.news].compactMap { $0 }
        guard let object else { return }
        let thing = library.objects.first { $0.name == object }
        taughtID = thing?.id
        // Each saying may cut off the news that teaching is done, so it says that again.
        func sayRemarks() {
            library.feedback.say((remarks + [t("Now check it from further away.")]).joined(separator: " "))
        }
        sayRemarks()
        let advice = await library.review(object)
        remarks += advice.map { $0.inWords(among: thing?.photos ?? []) }
        if !advice.isEmpty { sayRemarks() }
    }

    /// Adds the photos to the thing that the name sounded like.
    func join(_ twin: Twin) async {
        name = twin.other
        await teach()
    }

    /// Such photos come in while they are said to show none of the things.
    private func refuseBlankPhotos() async throws {
        let photos = Array(takes.joined())
        let blank = await Task.detached { photos.indices.filter { Look(photos[$0]).showsNothing() } }.value
        if !blank.isEmpty { throw Refusal(t("I can't see anything in number %@.", shortList(blank.map { $0 + 1 }))) }
    }

    private func clear() {
        (takes, picker, isRecording, remarks) = ([], FramePicker(), false, [])
    }

    private func tell(_ news: String) {
        remarks = [news]
        library.feedback.say(news)
    }

    private func stopRecording() {
        let count = takes.last?.count ?? 0
        isRecording = false
        takes.removeAll(where: \.isEmpty)
        if count == 0 {
            tell(sentences(t("Recording stopped, with no photos."), hint?.text))
        } else if count < Lesson.framesNeeded {
            let (got, wanted) = ("\(count)", "\(Lesson.framesPerRecording)")
            tell(t("The recording got only %@ of %@ views. Record again, and move around it.", got, wanted))
        } else {
            tell(t("Recording finished, with %@.", counted(count, "photo")))
        }
    }

    private func record(_ verdict: FramePicker.Verdict) {
        switch verdict {
        case .wait:
            break
        case .stale:
            hint = hint ?? .anotherSide
        case .keep(let photo):
            takes[takes.count - 1].append(photo)
            library.feedback.play(.photoKept)
            if takes[takes.count - 1].count == Lesson.framesPerRecording { stopRecording() }
        }
    }
}
