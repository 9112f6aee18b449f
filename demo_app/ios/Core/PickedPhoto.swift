import FewShotMobile
import Observation

/// A photo from the photo library, which takes the camera's place on Recognise or Find, and what it shows.
@MainActor
@Observable
final class PickedPhoto {
    private(set) var photo: Photo?
    /// Nil while it is worked out.
    private(set) var sight: Sight?

    private let library: Library
    private let inWords: (Sight) -> String
    /// Counts requests, so that a slow answer cannot outlast the person's next step.
    @ObservationIgnored private var turn = 0

    init(library: Library, inWords: @escaping (Sight) -> String) {
        self.library = library
        self.inWords = inWords
    }

    /// Nil while the camera is in use.
    var caption: String? { photo == nil ? nil : sight.map(inWords) ?? t("Looking…") }

    /// `read` gives nil for a photo that cannot be read. With a `name`, only that object is sought.
    func open(seeking name: String? = nil, strictness: Double, read: @MainActor () async -> Photo?) async {
        turn += 1
        let own = turn
        library.feedback.say(t("Reading %@.", counted(1, "photo")))
        let opened = await read()
        guard own == turn else { return }
        guard let opened else { return library.report(Refusal(t("I could not read that photo."))) }
        (photo, sight) = (opened, nil)
        do {
            let found = try await Looker(library, seeking: name, strictness: strictness)?.examine(opened)
            guard own == turn, let found else { return }
            sight = found
            library.feedback.say(inWords(found))
        } catch {
            guard own == turn else { return }
            close()
            library.report(error)
        }
    }

    func close() {
        turn += 1
        (photo, sight) = (nil, nil)
    }
}
