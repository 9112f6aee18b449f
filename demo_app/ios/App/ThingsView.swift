import FewShotMobile
import SwiftUI
import UniformTypeIdentifiers

@MainActor
struct ThingsView: View {
    private let screens: Screens
    /// A profile that waits for the person's word before it is added to theirs.
    @Binding private var incoming: URL?
    @State private var isImporting = false
    @State private var isDeleting = false
    @AppStorage(Setting.strictness) private var strictness = Setting.defaultStrictness
    @AppStorage(Setting.muted) private var isMuted = false

    init(screens: Screens, incoming: Binding<URL?>) {
        self.screens = screens
        _incoming = incoming
    }

    private var library: Library { screens.library }

    var body: some View {
        NavigationStack {
            List {
                LastChange(library: library)
                things
                settings
                sharing
                SafetyWarning()
            }
            .navigationTitle(t("Things"))
            .navigationDestination(for: ThingView.Subject.self) { subject in
                ThingView(subject: subject, library: library)
            }
        }
        .fileImporter(isPresented: $isImporting, allowedContentTypes: [UTType.data]) { result in
            switch result {
            case .success(let url): incoming = url
            case .failure(let error): library.report(error)
            }
        }
        .alert(t("Delete everything"), isPresented: $isDeleting) {
            Button(t("Delete for good"), role: .destructive) { Task { await screens.deleteEverything() } }
            Button(t("Cancel"), role: .cancel) {}
        } message: {
            Text(t("Every thing and photo is removed, and so is Recently deleted. This cannot be undone."))
        }
    }

    private var things: some View {
        Section(t("Your things")) {
            if library.objects.isEmpty { Text(t("Nothing is taught yet")) }
            ForEach(library.objects) { object in
                NavigationLink(value: ThingView.Subject.object(id: object.id)) {
                    ThingRow(name: object.name, photos: object.photos, remark: marks(in: object))
                }
            }
            if !library.nonePhotos.isEmpty {
                NavigationLink(value: ThingView.Subject.noneOfThese) {
                    ThingRow(name: noneOfYourThings, photos: library.nonePhotos)
                }
            }
            NavigationLink(t("Recently deleted")) { DeletedView(library: library) }
        }
    }

    private var settings: some View {
        Section(t("Settings")) {
            Toggle(t("Mute speech and tones"), isOn: $isMuted)
            Picker(t("Strictness"), selection: $strictness.caution) {
                ForEach(Caution.allCases, id: \.self) { caution in Text(caution.text).tag(caution) }
            }
            .accessibilityHint(t("Careful names fewer strangers, and misses your things more often."))
            Text(t("The app follows the phone's language. A model translated its Spanish."))
            if let credits = CreditsView.bundled {
                NavigationLink(t("Credits")) { CreditsView(text: credits) }
            }
        }
    }

    private var sharing: some View {
        Section(t("Back up or move")) {
            if !library.isEmpty {
                ShareLink(t("Share your things and their photos"), item: library.file)
            }
            Press(t("Import")) { isImporting = true }
            Press(t("Delete everything"), role: .destructive) { isDeleting = true }
        }
    }

    private func marks(in object: Profile.Object) -> String? {
        let count = object.photos.filter { library.notes[$0.id].isStray == true }.count
        return count > 0 ? t("%@ to check", "\(count)") : nil
    }
}
