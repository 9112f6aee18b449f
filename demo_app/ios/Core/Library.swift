@_spi(Demo) import FewShotMobile
import Foundation
import Observation

/// The person's taught things. Every change is saved before it is shown, so the screen and the disk agree.
@MainActor
@Observable
final class Library {
    enum Phase: Equatable {
        case opening
        /// The model has changed. The file stays as it is until every photo has been learned again.
        case relearning
        case ready
        /// The profile is damaged, and stays untouched until the person chooses what to do.
        case damaged
        case failed(String)
    }

    typealias Opener = @Sendable () async throws -> Recognizer
    typealias Work<Value> = @Sendable (Recognizer, @escaping Recognizer.ProgressHandler) async throws -> Value

    enum Undo {
        case load(Profile)
        case restore(Deletion)
    }

    struct Change {
        let news: String
        let undo: Undo?
    }

    private(set) var phase = Phase.opening
    private(set) var recognizer: Recognizer?
    private(set) var objects: [Profile.Object] = []
    private(set) var nonePhotos: [Profile.StoredPhoto] = []
    /// Changes whenever what the recogniser knows may have.
    @ObservationIgnored private(set) var edition = 0
    /// Of the change that is under way, if any.
    private(set) var progress: Double?
    var lastChange: Change?
    /// Recently deleted, the newest first.
    var deletions: [Deletion] = []
    /// What Recently deleted had no room for, while the person is asked whether to delete it for good.
    var unkept: Deletion?
    var notes: PhotoNotes
    /// A message to show until the person dismisses it.
    var problem: String? {
        didSet { if let problem { feedback.sayAloud(problem) } }
    }

    let file: URL
    /// Where the system puts files that other apps send.
    let inbox: URL
    let feedback: any Feedback
    private let opener: Opener
    @ObservationIgnored private var cancelWork: (() -> Void)?

    init(file: URL, inbox: URL, feedback: any Feedback, opener: @escaping Opener) {
        self.file = file
        self.inbox = inbox
        self.feedback = feedback
        self.opener = opener
        notes = PhotoNotes(file: file.deletingLastPathComponent().appendingPathComponent("Photo notes.json"))
    }

    var folder: URL { file.deletingLastPathComponent() }
    var bin: Bin { Bin(folder: folder.appendingPathComponent("Recently deleted")) }
    var photos: [Profile.StoredPhoto] { objects.flatMap(\.photos) + nonePhotos }
    var isEmpty: Bool { objects.isEmpty && nonePhotos.isEmpty }

    func open() async {
        phase = .opening
        let (file, bin) = (file, bin)
        deletions = await Task.detached { bin.read() }.value
        do {
            recognizer = try await opener()
            if FileManager.default.fileExists(atPath: file.path) { try await loadFile() }
            await refresh()
            if phase == .relearning { feedback.say(t("Your things are ready.")) }
            phase = .ready
        } catch is CancellationError {
            phase = .failed(t("Learning your things was cancelled."))
        } catch let error as FewShotError where error.kind == .damagedProfile {
            phase = .damaged
            feedback.say(t("Your saved things are damaged"))
        } catch {
            phase = .failed(message(of: error))
        }
        if case .failed(let reason) = phase { feedback.say(reason) }
    }

    private func loadFile() async throws {
        let file = file
        let profile = try await Task.detached { try Profile(contentsOf: file) }.value
        if await recognizer?.mustLearn(profile) == true {
            phase = .relearning
            feedback.say(Relearning.explanation)
        }
        var relearning = Relearning(start: Date())
        try await perform { recognizer, progress in
            try await recognizer.load(profile, progress: progress)
            // Keeps the state if a new model had to relearn it. Failing costs only that time again.
            try? await recognizer.save(to: file)
        } onProgress: { share in
            if let news = relearning.news(of: share, at: Date()) { feedback.say(news) }
        }
    }

    /// Goes on from a damaged profile, with or without what is left of it. The damaged file is kept beside the new one.
    func replaceDamagedProfile(recovering: Bool) async {
        guard phase == .damaged else { return }
        let (file, aside) = (file, file.appendingPathExtension("\(UUID().uuidString).damaged"))
        do {
            let lost = try await perform { recognizer, progress -> Int in
                let (profile, lost) = recovering ? try Profile.recover(from: file) : (Profile(), 0)
                try await recognizer.load(profile, progress: progress)
                try FileManager.default.moveItem(at: file, to: aside)
                do {
                    try await recognizer.save(to: file)
                } catch {
                    try FileManager.default.moveItem(at: aside, to: file)
                    throw error
                }
                return lost
            }
            await refresh()
            phase = .ready
            if lost > 0 { problem = t("%@ could not be recovered.", counted(lost, "photo")) }
        } catch {
            report(error)
        }
    }

    // MARK: Changes

    /// Teaches `name`, or "none of these" for nil. Each take is one photo, or the frames of one recording.
    @discardableResult
    func teach(_ name: String?, takes: [[Photo]]) async -> Bool {
        let single = takes.filter { $0.count == 1 }.flatMap { $0 }
        let batches = (takes.filter { $0.count > 1 }.map { ($0, true) } + [(single, false)]).filter { !$0.0.isEmpty }
        let (title, start) = (name ?? noneOfYourThings, Date())
        feedback.say(t("Learning."))
        let done = await change { recognizer, progress in
            for (step, (photos, oneRecording)) in batches.enumerated() {
                let part: Recognizer.ProgressHandler = { progress((Double(step) + $0) / Double(batches.count)) }
                if let name {
                    try await recognizer.teach(name, photos: photos, oneRecording: oneRecording, progress: part)
                } else {
                    try await recognizer.teachNone(photos: photos, oneRecording: oneRecording, progress: part)
                }
            }
        }
        guard let done else { return false }
        if done.added.isEmpty {
            announce(t("Nothing was added: %@ already has that.", title), undo: nil)
        } else {
            let (photos, seconds) = (counted(done.added.count, "photo"), Date().timeIntervalSince(start))
            let news = t("Taught %@ from %@ in %@ seconds.", title, photos, decimal(seconds, places: 1))
            announce(news, undo: .load(done.before))
        }
        return true
    }

    /// Marks the photos that may not show the thing. Advice is a courtesy, so a review that fails gives none.
    func review(_ name: String) async -> [Advice] {
        let all = (try? await perform { try await $0.review(name, progress: $1) }) ?? []
        let advice = all.filter { $0.kind != .stray || notes[$0.photoIDs[0]].isStray != false }
        notes.change(advice.filter { $0.kind == .stray }.map { $0.photoIDs[0] }) { $0.isStray = true }
        return advice
    }

    func keepMarkedPhoto(id: String) {
        notes.change([id]) { $0.isStray = false }
        feedback.say(t("Kept the photo."))
    }

    /// Unless `anyway`, a name that sounds like another is not used, and its twin is given so that the screen can ask.
    @discardableResult
    func rename(thing id: String, to typed: String, anyway: Bool = false) async -> Twin? {
        guard let name = objects.first(where: { $0.id == id })?.name else { return nil }
        let others = objects.filter { $0.id != id }
        do {
            let newName = try validName(typed)
            if others.contains(where: { $0.name == newName }) {
                throw Refusal(t("There is a thing called “%@” already.", newName))
            }
            if !anyway, let twin = Twin(of: newName, among: others) {
                feedback.sayAloud(twin.warning)
                return twin
            }
            let done = await change { recognizer, _ in try await recognizer.rename(name, to: newName) }
            if let done { announce(t("Renamed %@ to %@.", name, newName), undo: .load(done.before)) }
        } catch {
            report(error)
        }
        return nil
    }

    func undo() async {
        switch lastChange?.undo {
        case .load(let profile)?:
            if await change({ try await $0.load(profile, progress: $1) }) != nil { announce(t("Undone."), undo: nil) }
        case .restore(let deletion)?:
            await restore(deletion)
        case nil:
            break
        }
    }

    /// Edits and saves, or else changes nothing, reports why and gives nil.
    func change(_ edit: @escaping Work<Void>) async -> (before: Profile, added: [String])? {
        guard phase == .ready else { return nil }
        let file = file
        let before: Profile
        do {
            before = try await perform { recognizer, progress -> Profile in
                let old = await recognizer.profile
                do {
                    try await edit(recognizer, progress)
                    try await recognizer.save(to: file)
                } catch {
                    // In a new task, as this one may be cancelled. The old state is cached, so nothing is relearned.
                    _ = await Task { try await recognizer.load(old) }.result
                    throw error
                }
                return old
            }
        } catch {
            edition += 1
            report(error)
            return nil
        }
        await refresh()
        let known = Set(before.photos.map(\.id))
        let added = photos.map(\.id).filter { !known.contains($0) }
        notes.change(added) { $0.added = $0.added ?? Date() }
        return (before, added)
    }

    func announce(_ news: String, undo: Undo?) {
        lastChange = Change(news: news, undo: undo)
        feedback.say(news)
    }

    // MARK: Long work

    /// Runs one piece of work at a time, off the main thread and where `cancel()` can reach it, and shows its progress.
    func perform<Value: Sendable>(_ work: @escaping Work<Value>, onProgress: (Double) -> Void = { _ in }) async throws
        -> Value
    {
        guard let recognizer, progress == nil else { throw Refusal.busy }
        let (shares, report) = AsyncStream.makeStream(of: Double.self, bufferingPolicy: .bufferingNewest(1))
        let task = Task.detached { () async throws -> Value in
            defer { report.finish() }
            return try await work(recognizer) { report.yield($0) }
        }
        (cancelWork, progress) = ({ task.cancel() }, 0)
        defer { (cancelWork, progress) = (nil, nil) }
        for await share in shares {
            progress = share
            onProgress(share)
        }
        return try await task.value
    }

    func cancel() { cancelWork?() }

    func report(_ error: any Error) {
        if error is CancellationError {
            feedback.say(t("Cancelled."))
        } else {
            problem = message(of: error)
        }
    }

    private func refresh() async {
        guard let profile = await recognizer?.profile else { return }
        objects = profile.objects.sorted { $0.name.localizedStandardCompare($1.name) == .orderedAscending }
        nonePhotos = profile.nonePhotos
        edition += 1
    }
}
